import { hashOf } from "../../codec/diff.js";
import { checkKeys, checkOption, guard, Refusal } from "../../errors.js";
import type { WireMessage } from "../../protocol/message.js";
import type { Field, Members } from "../../schema/field.js";
import { adoptValues } from "../../schema/own-values.js";
import { unboundCapture } from "../../schema/sample.js";
import type { Schema } from "../../schema/schema.js";
import type { Audience, Class, Synchronisable } from "../../schema/synchronisable.js";
import type { Engine } from "../engine.js";
import type { Peer } from "../peer.js";
import { checkSpawnOptions } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";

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
export class ClientSpawns {
  private readonly permits = new Map<Schema, Permit>();
  /** By object: the function that winds it up when it is despawned. */
  private readonly made = new Map<ServerObject, () => void>();

  constructor(private readonly engine: Engine) {
    engine.objects.despawned = (object) => {
      if (this.made.size > 0) this.made.get(object)?.();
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
  spawn(peer: Peer, { procedure, requestID }: WireMessage, values: unknown[]): number {
    const { objects, writes, problems, mail } = this.engine;
    const schema = procedure.schema as Schema;
    const permit = this.permits.get(schema);
    if (!permit) throw new Refusal(`Clients may not spawn a ${schema.name}: the server has not called allowSpawn`);
    const { counts, maxPerPeer, audience, onOwnerLeave } = permit;
    const count = (change: number): number => counts.set(peer, (counts.get(peer) ?? 0) + change).get(peer) ?? 0;
    if (count(0) >= maxPerPeer) throw new Refusal(`Each client may make ${maxPerPeer} of ${schema.name} (maxPerPeer)`);

    const object = objects.spawn(new schema.Class(), { owner: peer, audience, onOwnerLeave });
    const { instance } = object;
    let created = false;
    try {
      if (!schema.step)
        adoptValues(
          object,
          permit.fields.filter((field) => !field.writable),
        );
      for (const field of permit.fields) {
        const hash = values[2 * field.index + 1];
        const initial = (): number =>
          hashOf(unboundCapture.run(field.codec, (instance as unknown as Members)[field.name]));
        if (hash !== null && hash !== initial()) {
          throw new Refusal(`${field.label} is too large for a client to send, and starts differently on the server`);
        }
        for (const value of values[2 * field.index] as unknown[]) writes.store(object, field, value, peer);
      }
      const result = object.alive && instance.create();
      if (result instanceof Promise) {
        result.catch(() => {});
        throw new TypeError(`${schema.name}.create() must answer at once, not with a promise`);
      }
      created = result !== false && object.alive;
    } finally {
      if (!created && object.alive) objects.despawn(object);
    }
    if (!created) throw new Refusal(`The server refused this ${schema.name}`);
    count(1);
    this.made.set(object, () => {
      this.made.delete(object);
      count(-1);
      guard(problems.report, `${schema.name}.destroy()`, () => instance.destroy());
    });
    peer.session.baseline.adoptions.push(requestID, object.id);
    mail.announce(peer.session, object);
    return object.id;
  }

  despawn(object: ServerObject): void {
    if (!this.made.has(object) || object.ownedBy === "everyone") {
      throw new Refusal(`A client may despawn only a ${object.schema.name} that a client made, and that it alone owns`);
    }
    this.engine.objects.despawn(object);
  }
}
