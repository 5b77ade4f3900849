import type { Client } from "../client/client.js";
import type { ClientObject } from "../client/state/client-object.js";
import { type Converted, toWire, UNKNOWN } from "../client/versions/conversion.js";
import type { ClassPair, FieldPair } from "../client/versions/pairing.js";
import { Applier } from "../codec/apply.js";
import { BitReader, LENIENT, TRUSTED } from "../codec/bit-reader.js";
import { BitWriter } from "../codec/bit-writer.js";
import { Capture, type Codec } from "../codec/codec.js";
import { Composite, equal, Ref, type Snapshot, unlinked } from "../codec/snapshot.js";
import { wordsFor } from "../codec/type-description.js";
import { StructCodec } from "../codec/types/struct.js";
import { bindingOf } from "../schema/binding.js";
import { toClient } from "../schema/direction.js";
import { type Field, isFlat, type Members } from "../schema/field.js";
import { Group, type GroupName } from "../schema/group.js";
import { NOWHERE } from "../schema/sample.js";
import { type Audience, isSynchronisable } from "../schema/synchronisable.js";
import type { Peer } from "../server/peer.js";
import type { ServerObject } from "../server/state/server-object.js";
import { isYes } from "../server/visibility/audience.js";
import type { World } from "../server/world.js";

function itemsOf(snapshot: Composite): Snapshot[] {
  return snapshot.type.itemsOf?.(snapshot) ?? snapshot.items;
}

function orElse(value: Converted, otherwise: Snapshot): Snapshot {
  return value === UNKNOWN ? otherwise : value;
}

function describe(snapshot: Snapshot): string {
  if (snapshot instanceof Ref) return `object ${snapshot.id}`;
  if (snapshot instanceof Composite) return `${snapshot.type.noun} of ${itemsOf(snapshot).length}`;
  return typeof snapshot === "string" ? JSON.stringify(snapshot) : Object.is(snapshot, -0) ? "-0" : String(snapshot);
}

function firstDifference(path: string, server: Snapshot, client: Snapshot): string | undefined {
  if (equal(server, client)) return undefined;
  if (server instanceof Composite && client instanceof Composite && describe(server) === describe(client)) {
    if (server.type !== client.type)
      return `${path}: server has ${wordsFor(server.type.description)}, client has ${wordsFor(client.type.description)}`;
    const [ours, theirs] = [server, client].map(itemsOf);
    for (let i = 0; i < ours.length; i++) {
      const key = server.keys?.[i];
      const name =
        server.type instanceof StructCodec ? server.type.names[i] : server.type.noun === "a plain object" && key;
      const step = name !== false ? `.${name}` : server.keys ? `.get(${describe(key)})` : `[${i}]`;
      const found =
        firstDifference(`${path} (key ${i})`, key, client.keys?.[i]) ??
        firstDifference(path + step, ours[i], theirs[i]);
      if (found) return found;
    }
  }
  return `${path}: server has ${describe(server)}, client has ${describe(client)}`;
}

/**
 * Compares one client's instances with the server's own, by their properties and not by what was sent. It works out
 * who may see what by itself, so that a fault in the server's own reckoning of that shows.
 */
export class ReplicaCheck {
  private readonly capture = new Capture({
    refTo: (value) => bindingOf(value)?.ref ?? (isSynchronisable(value) ? NOWHERE : undefined),
    hides: () => false,
  });

  constructor(
    private readonly world: World,
    private readonly peer: Peer,
    private readonly client: Client,
  ) {}

  firstDifference(): string | undefined {
    const { objects } = this.world.engine;
    const { objects: copies } = this.client.connection.replica;
    for (const [id, copy] of copies) {
      const object = objects.population.byID.get(id);
      if (!object || !this.sees(object)) return `${copy.schema.name} ${id} should be gone from the client`;
    }
    for (const [id, object] of objects.population.byID) {
      if (!this.sees(object) || this.pairOf(object) === null) continue;
      const copy = copies.get(id);
      if (!copy) return `${object.schema.name} ${id} is missing on the client`;
      const found = copy.alive && this.compareObject(object, copy);
      if (found) return `${object.schema.name} ${id}, ${found}`;
    }
    return undefined;
  }

  /** For a client of another version: what its class has in common with the object's, or `null` if it has no such class. */
  private pairOf({ classID }: ServerObject): ClassPair | null | undefined {
    const translation = this.client.connection.session?.translation;
    return translation && (translation.classes.get(translation.wire.schemas[classID - 1]) ?? null);
  }

  private owns({ instance }: ServerObject): boolean {
    return instance.ownerID === this.peer.id || instance.ownerID === "everyone";
  }

  private admits(audience: Audience, object: ServerObject): boolean {
    if (audience === "everyone" || this.peer.seesAll) return true;
    if (audience === "owner") return this.owns(object);
    try {
      if (audience instanceof Group) {
        const { name } = audience;
        return this.peer.groups.has((typeof name === "function" ? name(object.instance) : name) as GroupName);
      }
      return isYes(audience(this.peer, object.instance));
    } catch {
      return false;
    }
  }

  /** In a view's margin history decides, and there the client's word is taken. */
  private sees(object: ServerObject): boolean {
    const { peer } = this;
    const { views } = this.world.engine;
    const isOwn = object.instance.ownerID === peer.id && object.identity === null;
    if (peer.seesAll || isOwn) return this.admits(object.audience, object);
    if (object.parent ? !this.sees(object.parent) : views?.isContained(object) && !this.owns(object)) return false;
    if (views?.places(object)) {
      const distance = peer.view ? views.distance(object, peer.view) : Infinity;
      if (distance === Infinity || (distance > 1 && !this.client.connection.replica.objects.has(object.id)))
        return false;
    }
    return this.admits(object.audience, object);
  }

  private compareObject(object: ServerObject, copy: ClientObject): string | undefined {
    const pair = this.pairOf(object);
    let found =
      firstDifference("classID", pair?.own.classID ?? object.classID, copy.classID) ??
      firstDifference("ownerID", object.ownerID, copy.ownerID) ??
      firstDifference("parent", object.parentID, copy.parentID) ??
      firstDifference("objectMode", object.objectMode, copy.objectMode);
    if (pair) for (const field of pair.fields) found ??= this.comparePair(object, copy, field);
    else for (const field of object.schema.fields) found ??= this.compareField(object, copy, field);
    return found;
  }

  /** What the client's version does not know, or the server's lacks, is taken as the client has it. */
  private comparePair(
    object: ServerObject,
    copy: ClientObject,
    { wire, own, conversion, converter }: FieldPair,
  ): string | undefined {
    const field = object.schema.fields[wire.index];
    const writes = this.owns(object) && !!this.world.engine.written.fieldOf(object, field);
    if (!this.admits(field.audience, object) || !(writes || field.direction & toClient)) return undefined;
    const lenient = new Capture(this.capture.references, LENIENT);
    const actual = lenient.run(own.codec, (copy.instance as unknown as Members)[own.name]);
    const writer = new BitWriter();
    field.codec.write(writer, this.expected(object, field, field));
    const sent = wire.codec.read(new BitReader(TRUSTED).reset(writer.finish()));
    // A writer keeps its own value, of which the server has only as much as its type can hold.
    if (
      writes &&
      equal(
        toWire(conversion, actual, unlinked(orElse(conversion.toOwn(unlinked(sent), actual, false), actual)), sent),
        sent,
      )
    )
      return undefined;
    const converted = orElse(conversion.toOwn(sent, unlinked(actual), false), actual);
    converter.unknown = undefined;
    const expected = new Applier((ref) => this.client.get(ref.id) ?? null).copy(unlinked(converted));
    return firstDifference(own.name, lenient.run(own.codec, expected), actual);
  }

  private compareField(object: ServerObject, copy: ClientObject, field: Field): string | undefined {
    const clientField = copy.schema.fields[field.index];
    const expected = new Applier((ref) => this.client.get(ref.id) ?? null).copy(
      unlinked(this.expected(object, field, clientField)),
    );
    const actual = (copy.instance as unknown as Members)[field.name];
    if (Object.is(expected, actual)) return undefined;
    const unfit = (value: unknown): Snapshot => (Object(value) === value ? "an unfit object" : (value as Snapshot));
    const [server, client] = [expected, actual].map((value) => this.round(clientField.codec, value, unfit(value)));
    return firstDifference(field.name, server, client);
  }

  private expected(object: ServerObject, field: Field, clientField: Field): Snapshot {
    const value = (): unknown => (object.instance as unknown as Members)[field.name];
    if (!this.admits(field.audience, object)) return clientField.hidden;
    const writable = this.owns(object) && this.world.engine.written.fieldOf(object, field);
    if (writable) return this.roundOrKeep(field, field.codec, value, writable.value, false);
    if (!(field.direction & toClient)) return clientField.hidden;
    const captured = object.table.gather(object.row, field) as Snapshot;
    return object.frozen ? captured : this.roundOrKeep(field, field.codec, value, captured, true);
  }

  /** A value that cannot travel keeps its last good one. With `byMember`, a struct does so member by member. */
  private roundOrKeep(field: Field, codec: Codec, value: () => unknown, last: Snapshot, byMember: boolean): Snapshot {
    if (byMember && isFlat(codec)) {
      const items = codec.parts.map((member, i) =>
        this.roundOrKeep(field, member, () => (value() as Members)[codec.names[i]], (last as Composite).items[i], true),
      );
      return new Composite(codec, items);
    }
    try {
      return this.capture.run(codec, value(), undefined, field);
    } catch {
      return last;
    }
  }

  private round(codec: Codec, value: unknown, otherwise: Snapshot): Snapshot {
    try {
      return this.capture.run(codec, value);
    } catch {
      return otherwise;
    }
  }
}
