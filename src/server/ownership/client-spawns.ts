import { BitWriter } from "../../codec/bit-writer.js";
import { hashOf } from "../../codec/diff.js";
import { itemsIn } from "../../codec/snapshot.js";
import { checkKeys, checkOption, guard, Refusal, type SyncError } from "../../errors.js";
import { failureOf } from "../../protocol/failure.js";
import { Section } from "../../protocol/sections.js";
import {
  labelOf,
  readSpawnRequest,
  type SpawnOutcome,
  type SpawnRequest,
  writeSpawnOutcome,
} from "../../protocol/spawn.js";
import { ABSENT } from "../../protocol/state-table.js";
import { overStoredItems } from "../../protocol/write.js";
import type { Field, Members } from "../../schema/field.js";
import { adoptValues } from "../../schema/own-values.js";
import type { Registry } from "../../schema/registry.js";
import { unboundCapture } from "../../schema/sample.js";
import type { Schema } from "../../schema/schema.js";
import type { Audience, Class, Synchronisable } from "../../schema/synchronisable.js";
import { SetMap } from "../../util/set-map.js";
import { StateMap } from "../../util/state-map.js";
import type { Removals } from "../containment/removals.js";
import type { MessageSender } from "../messages/sender.js";
import type { Peer } from "../peer.js";
import type { FrameReader } from "../peers/frame-reader.js";
import { notMade, type PeerValues } from "../peers/peer-values.js";
import type { Session } from "../peers/session.js";
import type { Problems } from "../problems.js";
import type { Saving } from "../saving/saving.js";
import { checkSpawnOptions, type WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import type { FieldStore } from "./field-store.js";
import type { StoredItems } from "./stored-items.js";

export interface AllowSpawnOptions<T = Synchronisable> {
  /** Fields that the client sets once, beside those that clients write anyway. */
  fields?: (keyof T & string)[];
  /** How many of one peer's making may exist at a time, whoever owns them now. Default 100. */
  maxPerPeer?: number;
  audience?: Audience<T>;
  onOwnerLeave?: "despawn" | "keep";
  saved?: boolean;
}

interface Permit extends Omit<AllowSpawnOptions, "fields"> {
  fields: Field[];
  maxPerPeer: number;
}

/** Objects made by clients. The server constructs its own instance, and takes only the values that it allows. */
export class ClientSpawns {
  private readonly permits = new Map<Schema, Permit>();
  /** The ID of the peer that has made each object. */
  readonly makers = new Map<ServerObject, number>();
  /** By class and by the ID of their maker. */
  private readonly made = new StateMap<Schema, SetMap<number, ServerObject>>(() => new SetMap());
  private readonly writer = new BitWriter(16);

  constructor(
    private readonly registry: Registry,
    frames: FrameReader,
    private readonly objects: WorldObjects,
    private readonly removals: Removals,
    private readonly saving: Saving,
    private readonly store: FieldStore,
    private readonly stored: StoredItems,
    private readonly peerValues: PeerValues,
    private readonly messages: MessageSender,
    private readonly problems: Problems,
  ) {
    objects.despawned.add((object) => this.makers.size > 0 && this.windUp(object));
    frames.registerMessage(Section.spawn, (reader, session) => {
      const request = readSpawnRequest(reader, registry);
      return () => this.answer(session, request);
    });
  }

  allow(Class: Class, options: AllowSpawnOptions): void {
    checkKeys("allowSpawn", options, ["fields", "maxPerPeer", "audience", "onOwnerLeave", "saved"]);
    const schema = this.registry.schemaOfClass(Class);
    const { maxPerPeer = 100 } = options;
    checkOption(maxPerPeer >= 0, "maxPerPeer must be a number");
    checkOption(Array.isArray(options.fields ?? []), "The fields of allowSpawn must be a list of names");
    checkSpawnOptions("allowSpawn", options);
    const once = (options.fields ?? []).map((name) => schema.field(name));
    const fields = schema.fields.filter((field) => field.writable || once.includes(field));
    if (options.saved !== false) this.saving.checkAudience(schema.name, options.audience);
    this.permits.set(schema, { ...options, fields, maxPerPeer });
  }

  /** For a world that is about to be saved. */
  checkAudiences(): void {
    for (const [{ name }, { saved, audience }] of this.permits)
      if (saved !== false) this.saving.checkAudience(name, audience);
  }

  noteMaker(object: ServerObject, peerID: number): void {
    this.makers.set(object, peerID);
    this.made.of(object.schema).add(peerID, object);
  }

  private windUp(object: ServerObject): void {
    const { schema, instance } = object;
    const maker = this.makers.get(object);
    if (maker === undefined) return;
    this.makers.delete(object);
    this.made.of(schema).remove(maker, object);
    guard(this.problems.report, `${schema.name}.destroy()`, () => instance.destroy());
  }

  private answer(session: Session, request: SpawnRequest): void {
    const { peer } = session;
    const { requestID, schema, objectID } = request;
    const label = labelOf(request);
    const refusal = objectID ? undefined : this.refusalOf(peer, request);
    // A bad reference in them is no refusal, but ends the connection.
    const values = refusal
      ? []
      : request.fields.map(({ value }, i) => this.peerValues.value(peer, label, schema.fields[i].codec, value));
    const outcome: SpawnOutcome = { requestID, objectID: 0 };
    try {
      if (refusal) throw refusal;
      if (values.includes(ABSENT)) throw notMade(label);
      if (objectID) this.despawn(peer, this.peerValues.target(peer, objectID, { label, schema }));
      else outcome.objectID = this.spawn(peer, request, values);
    } catch (problem) {
      outcome.failure = failureOf(problem, label, this.problems.report);
    }
    writeSpawnOutcome(this.writer.reset(), outcome);
    this.messages.answer(session, this.writer.finish());
  }

  /** Why a peer may not make an object, as far as that is known before any work is done. */
  private refusalOf(peer: Peer, request: SpawnRequest): SyncError | undefined {
    const { schema, fields } = request;
    const permit = this.permits.get(schema);
    if (!permit) return new Refusal(`Clients may not spawn a ${schema.name}: the server has not called allowSpawn`);
    const { maxPerPeer } = permit;
    if (this.made.of(schema).of(peer.id).size >= maxPerPeer)
      return new Refusal(`Each client may make ${maxPerPeer} of ${schema.name} (maxPerPeer)`);
    const items = permit.fields.reduce((sum, field) => sum + growthOf(field, fields), 0);
    return this.stored.allows(peer, items) ? undefined : overStoredItems(labelOf(request), this.stored.most);
  }

  /** Returns the ObjectID. */
  private spawn(peer: Peer, { schema, fields }: SpawnRequest, values: unknown[]): number {
    const { objects } = this;
    const permit = this.permits.get(schema) as Permit;
    const { audience, onOwnerLeave, saved } = permit;
    const object = this.saving.spawning(saved, schema.name, audience, null, () =>
      objects.spawn(new schema.Class(), { audience, onOwnerLeave }, { owner: peer, identity: null }),
    );
    const { instance } = object;
    let created = false;
    try {
      if (!schema.step)
        adoptValues(
          object,
          permit.fields.filter((field) => !field.writable),
        );
      for (const field of permit.fields) {
        const sent = fields[field.index];
        const initial = (): number =>
          hashOf(unboundCapture.run(field.codec, (instance as unknown as Members)[field.name]));
        if (sent.hash !== undefined && sent.hash !== initial()) {
          throw new Refusal(`${field.label} is too large for a client to send, and starts differently on the server`);
        }
        if ("value" in sent) this.store.put(object, field, values[field.index], peer);
      }
      this.messages.announce(peer.session, object);
      const result = object.alive && instance.create();
      if (result instanceof Promise) {
        result.catch(() => {});
        throw new TypeError(`${schema.name}.create() must answer at once, not with a promise`);
      }
      created = result !== false;
    } finally {
      if (!created && object.alive) {
        // Calls that it has made must not carry it to anyone.
        objects.setAudience(object, () => false);
        objects.despawn(object);
      }
    }
    if (!created) throw new Refusal(`The server refused this ${schema.name}`);
    if (object.alive) for (const field of permit.fields) this.stored.note(peer, object, field, growthOf(field, fields));
    if (audience !== "owner") this.messages.relayed.countWhole();
    this.noteMaker(object, peer.id);
    if (!object.alive) this.windUp(object);
    return object.id;
  }

  private despawn(peer: Peer, object: ServerObject): void {
    if (!this.makers.has(object) || object.ownedBy === "everyone") {
      throw new Refusal(`A client may despawn only a ${object.schema.name} that a client made, and that it alone owns`);
    }
    this.removals.despawnFor(peer, object);
  }
}

/** What a client's value adds to what the constructor makes. */
function growthOf({ index, initial }: Field, sent: SpawnRequest["fields"]): number {
  return Math.max(0, itemsIn(sent[index].value) - itemsIn(initial));
}
