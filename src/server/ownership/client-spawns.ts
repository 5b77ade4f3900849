import { hashOf } from "../../codec/diff.js";
import { checkKeys, checkOption, guard, Refusal } from "../../errors.js";
import type { Post } from "../../protocol/message.js";
import type { Field, Members } from "../../schema/field.js";
import { adoptValues } from "../../schema/own-values.js";
import { unboundCapture } from "../../schema/sample.js";
import type { Schema } from "../../schema/schema.js";
import type { Audience, Class, Synchronisable } from "../../schema/synchronisable.js";
import type { Engine } from "../engine.js";
import type { Peer } from "../peer.js";
import { checkSpawnOptions } from "../state/objects.js";
import type { Entry } from "../state/server-object.js";

export interface AllowSpawnOptions<T = Synchronisable> {
  /** Fields that the client sets once, beside those that clients write anyway. */
  fields?: (keyof T & string)[];
  /** How many of one peer's making may exist at a time, whoever owns them now. Default 100. */
  maxPerPeer?: number;
  audience?: Audience<T>;
  onOwnerLeave?: "despawn" | "keep";
}

interface Permit extends Omit<AllowSpawnOptions, "fields"> {
  fields: Field[];
  maxPerPeer: number;
  counts: WeakMap<Peer, number>;
}

/** Objects made by clients. The server constructs its own instance, and takes only the values that it allows. */
export class Spawns {
  private readonly permits = new Map<Schema, Permit>();
  /** By object: the function that winds it up when it is despawned. */
  private readonly made = new Map<Entry, () => void>();

  constructor(private readonly engine: Engine) {
    engine.objects.despawned = (entry) => {
      if (this.made.size > 0) this.made.get(entry)?.();
    };
  }

  allow(Class: Class, options: AllowSpawnOptions): void {
    checkKeys("allowSpawn", options, ["fields", "maxPerPeer", "audience", "onOwnerLeave"]);
    const schema = this.engine.registry.schemaOfClass(Class);
    const { maxPerPeer = 100 } = options;
    checkOption(maxPerPeer >= 0, "maxPerPeer must be a number");
    checkOption(Array.isArray(options.fields ?? []), "The fields of allowSpawn must be a list of names");
    checkSpawnOptions("allowSpawn", options);
    const once = (options.fields ?? []).map((name) => schema.field(name));
    const fields = schema.fields.filter((field) => field.writable || once.includes(field));
    this.permits.set(schema, {
      ...options,
      fields,
      maxPerPeer,
      counts: this.permits.get(schema)?.counts ?? new WeakMap(),
    });
  }

  /** `values` has two for each field: a list of its value or of none, and a hash or null. Returns the ObjectID. */
  spawn(peer: Peer, { procedure, requestID }: Post, values: unknown[]): number {
    const { objects, writes, problems, mail } = this.engine;
    const schema = procedure.schema as Schema;
    const permit = this.permits.get(schema);
    if (!permit) throw new Refusal(`Clients may not spawn a ${schema.name}: the server has not called allowSpawn`);
    const { counts, maxPerPeer, audience, onOwnerLeave } = permit;
    const count = (change: number): number => counts.set(peer, (counts.get(peer) ?? 0) + change).get(peer) ?? 0;
    if (count(0) >= maxPerPeer) throw new Refusal(`Each client may make ${maxPerPeer} of ${schema.name} (maxPerPeer)`);

    const entry = objects.spawn(new schema.Class(), { owner: peer, audience, onOwnerLeave });
    const { object } = entry;
    let created = false;
    try {
      if (!schema.step)
        adoptValues(
          entry,
          permit.fields.filter((field) => !field.writable),
        );
      for (const field of permit.fields) {
        const hash = values[2 * field.index + 1];
        const initial = (): number =>
          hashOf(unboundCapture.run(field.codec, (object as unknown as Members)[field.name]));
        if (hash !== null && hash !== initial()) {
          throw new Refusal(`${field.label} is too large for a client to send, and starts differently on the server`);
        }
        for (const value of values[2 * field.index] as unknown[]) writes.store(entry, field, value, peer);
      }
      const result = entry.alive && object.create();
      if (result instanceof Promise) {
        result.catch(() => {});
        throw new TypeError(`${schema.name}.create() must answer at once, not with a promise`);
      }
      created = result !== false && entry.alive;
    } finally {
      if (!created && entry.alive) objects.despawn(entry);
    }
    if (!created) throw new Refusal(`The server refused this ${schema.name}`);
    count(1);
    this.made.set(entry, () => {
      this.made.delete(entry);
      count(-1);
      guard(problems.report, `${schema.name}.destroy()`, () => object.destroy());
    });
    peer.connection.knowledge.adoptions.push(requestID, entry.id);
    mail.announce(peer.connection, entry);
    return entry.id;
  }

  despawn(entry: Entry): void {
    if (!this.made.has(entry) || entry.ownedBy === "everyone") {
      throw new Refusal(`A client may despawn only a ${entry.schema.name} that a client made, and that it alone owns`);
    }
    this.engine.objects.despawn(entry);
  }
}
