import type { Client } from "../client/client.js";
import type { Copy } from "../client/copy.js";
import { Capture, type Codec } from "../codec/codec.js";
import { Presenter } from "../codec/show.js";
import { BYTES, Composite, detach, equal, MAP, Ref, type Snapshot, STRUCT } from "../codec/snapshot.js";
import { toClient } from "../schema/direction.js";
import { type Field, flatMembers, type Members } from "../schema/field.js";
import { NOWHERE } from "../schema/schema.js";
import { bindingOf, isSynchronisable } from "../schema/synchronisable.js";
import type { Entry } from "../server/entry.js";
import type { Peer } from "../server/peer.js";
import type { World } from "../server/world.js";

const SHAPES = ["an array", "a set", "a map", "an object", "a struct", "bytes", "a date"];

function describe(snapshot: Snapshot): string {
  if (snapshot instanceof Ref) return `object ${snapshot.id}`;
  if (snapshot instanceof Composite) return `${SHAPES[snapshot.shape]} of ${(snapshot.bytes ?? snapshot.items).length}`;
  return typeof snapshot === "string" ? JSON.stringify(snapshot) : Object.is(snapshot, -0) ? "-0" : String(snapshot);
}

function firstDifference(path: string, server: Snapshot, client: Snapshot): string | undefined {
  if (equal(server, client)) return undefined;
  if (server instanceof Composite && client instanceof Composite && describe(server) === describe(client)) {
    const [ours, theirs] = [server, client].map(({ shape, bytes, items }) => (shape === BYTES ? (bytes ?? []) : items));
    for (let i = 0; i < ours.length; i++) {
      const key = server.keys?.[i];
      const step = !server.keys ? `[${i}]` : server.shape === MAP ? `.get(${describe(key)})` : `.${key}`;
      const found =
        firstDifference(`${path} (key ${i})`, key, client.keys?.[i]) ??
        firstDifference(path + step, ours[i], theirs[i]);
      if (found) return found;
    }
  }
  return `${path}: server has ${describe(server)}, client has ${describe(client)}`;
}

/** Compares one client's instances with the server's own, by their properties and not by what was sent. */
export class Convergence {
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
    const { objects, visibility } = this.world.engine;
    const { copies } = this.client.connection.replica;
    for (const [id, copy] of copies) {
      const entry = objects.population.byID.get(id);
      if (!entry || !visibility.sees(this.peer, entry))
        return `${copy.schema.name} ${id} should be gone from the client`;
    }
    for (const [id, entry] of objects.population.byID) {
      if (!visibility.sees(this.peer, entry)) continue;
      const copy = copies.get(id);
      if (!copy) return `${entry.schema.name} ${id} is missing on the client`;
      const found = copy.alive && this.compareObject(entry, copy);
      if (found) return `${entry.schema.name} ${id}, ${found}`;
    }
    return undefined;
  }

  private compareObject(entry: Entry, copy: Copy): string | undefined {
    let found =
      firstDifference("classID", entry.classID, copy.classID) ??
      firstDifference("ownerID", entry.ownerID, copy.ownerID) ??
      firstDifference("objectMode", entry.objectMode, copy.objectMode);
    for (const field of entry.schema.fields) found ??= this.compareField(entry, copy, field);
    return found;
  }

  private compareField(entry: Entry, copy: Copy, field: Field): string | undefined {
    const clientField = copy.schema.fields[field.index];
    const expected = new Presenter((ref) => this.client.get(ref.id) ?? null).show(
      detach(this.expected(entry, field, clientField)),
    );
    const actual = (copy.object as unknown as Members)[field.name];
    if (Object.is(expected, actual)) return undefined;
    const unfit = (value: unknown): Snapshot => (Object(value) === value ? "an unfit object" : (value as Snapshot));
    const [server, client] = [expected, actual].map((value) => this.round(clientField.codec, value, unfit(value)));
    return firstDifference(field.name, server, client);
  }

  private expected(entry: Entry, field: Field, clientField: Field): Snapshot {
    const value = (): unknown => (entry.object as unknown as Members)[field.name];
    if (!this.world.engine.visibility.seesField(this.peer, entry, field)) return clientField.hidden;
    const writable = entry.isOwnedBy(this.peer) && entry.authority?.writables[field.index];
    if (writable) return this.roundOrKeep(field, field.codec, value, writable.value, false);
    if (!(field.direction & toClient)) return clientField.hidden;
    const captured = entry.table.gather(entry.row, field) as Snapshot;
    return entry.frozen ? captured : this.roundOrKeep(field, field.codec, value, captured, true);
  }

  /** A value that cannot travel keeps its last good one. With `byMember`, a struct does so member by member. */
  private roundOrKeep(field: Field, codec: Codec, value: () => unknown, last: Snapshot, byMember: boolean): Snapshot {
    const struct = byMember && flatMembers(codec);
    if (struct) {
      const items = struct.members.map((member, i) =>
        this.roundOrKeep(
          field,
          member,
          () => (value() as Members)[struct.names[i]],
          (last as Composite).items[i],
          true,
        ),
      );
      return new Composite(STRUCT, items, struct.names, null, struct.make);
    }
    try {
      return this.capture.run(codec, value(), undefined, field.writable);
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
