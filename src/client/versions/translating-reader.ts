import { malformed } from "../../errors.js";
import type { Field } from "../../schema/field.js";
import { ClientObject } from "../state/client-object.js";
import { DecodedFrame } from "../state/decoded-frame.js";
import { FrameReader } from "../state/frame-reader.js";
import type { Replica } from "../state/replica.js";
import type { Translation } from "./translation.js";
import { type Route, WireTable } from "./wire-table.js";

/** Decodes the frames of another version into tables laid out as the server's, and copies what this client knows into its own. */
export class TranslatingReader extends FrameReader {
  private readonly ownFrame = new DecodedFrame();
  /** The wire's objects that have been given an own one in this frame, each with whether that was kept. */
  private readonly arrived = new Map<ClientObject, boolean>();

  constructor(replica: Replica, { wire, classes }: Translation) {
    super(
      replica,
      wire.schemas.map((schema) => new WireTable(schema, classes.get(schema), replica)),
      new Map(),
    );
  }

  protected override decode(bytes: Uint8Array): DecodedFrame {
    const frame = this.ownFrame;
    frame.begin(0);
    const sent = super.decode(bytes);
    frame.tick = sent.tick;
    frame.first = sent.first;
    frame.remaining = sent.remaining;
    for (const object of sent.arrivals) this.ownOf(object);
    for (const [object, kept] of this.arrived) {
      const own = this.copyStanding(object) as ClientObject;
      if (kept) own.teleportedAt = frame.tick;
      if (kept) own.table.addUpdate(own.row, 0, 0);
      for (const field of object.schema.fields)
        (object.table as WireTable).copyField(object.row, field, own, frame, kept);
    }
    this.arrived.clear();
    for (const table of this.tables as WireTable[])
      table.copyUpdates(frame, (row) => this.copyStanding(table.objectAt(row)));
    const { objects, fields } = sent.changed;
    objects.forEach((object, i) => {
      const own = this.copyStanding(object);
      if (own) (object.table as WireTable).copyField(object.row, fields[i], own, frame);
    });
    sent.changed.clear();
    sent.moves.length = 0;
    for (const object of sent.departures) this.depart(object);
    return frame;
  }

  /** This client's field for one of the wire's, unless it lacks that. */
  routeOf(object: ClientObject, field: Field): Route | undefined {
    return (object.table as WireTable).routes[field.index];
  }

  /** This client's object for one of the wire's, unless it lacks the class. */
  ownOf(object: ClientObject): ClientObject | undefined {
    const { own: table, ownRows } = object.table as WireTable;
    if (!table) return undefined;
    // The wire's objects have no instances, so here `created` says that it has an own one.
    if (object.created) return table.objectAt(ownRows[object.row]);
    const { replica } = this;
    const own = replica.objects.get(object.id) ?? new ClientObject(object.id, table, replica);
    if (own.table !== table) malformed("an object has changed its class");
    const kept = this.awaited.delete(own);
    if (!kept) this.ownFrame.arrivals.push(own);
    replica.objects.set(own.id, own);
    ownRows[object.row] = own.row;
    object.created = true;
    this.arrived.set(object, kept);
    return own;
  }

  /** Gives the own object all that the wire's has, but its values. */
  private copyStanding(object: ClientObject): ClientObject | undefined {
    const own = this.ownOf(object);
    if (!own) return undefined;
    if (own.parentID !== object.parentID) this.ownFrame.moves.push([own, own.parentID]);
    own.parentID = object.parentID;
    own.ownerID = object.ownerID;
    own.objectMode = object.objectMode;
    own.rosters = object.rosters;
    own.teleportedAt = Math.max(object.teleportedAt, own.teleportedAt === this.ownFrame.tick ? own.teleportedAt : -1);
    if (object.changingSince >= 0) own.changingSince = object.changingSince;
    object.changingSince = -1;
    return own;
  }

  private depart(object: ClientObject): void {
    const own = this.copyStanding(object);
    if (own) this.ownFrame.departures.push(own);
    (object.table as WireTable).ownRows[object.row] = -1;
    this.objects.delete(object.id);
    object.table.removeRow(object.row);
  }
}
