import type { BitReader } from "../../codec/bit-reader.js";
import { instancesOf } from "../../codec/holders.js";
import { readChange } from "../../codec/patch.js";
import { type Snapshot, unlinked } from "../../codec/snapshot.js";
import { encodeEdit, merges, REVOKE, type Write, type WriteLimits } from "../../protocol/write.js";
import type { Field } from "../../schema/field.js";
import { StateMap } from "../../util/state-map.js";
import { Grant } from "../ownership/grant.js";
import type { ClientObject } from "../state/client-object.js";
import { SAME, toWire, UNKNOWN } from "./conversion.js";
import { reportUnknown } from "./fields.js";
import { moves } from "./moves.js";
import type { Route } from "./wire-table.js";

/** One value, as this client has it and as it is on the wire. */
interface Both {
  own: Snapshot;
  wire: Snapshot;
  fromServer: boolean;
}

/** By replica: the grants whose values have changed since `moves` was told of them. */
const unnoted = new StateMap<object, Set<TranslatedGrant>>(() => new Set());

/** A field that this client writes and the server lays out differently. Its edits leave alone what this client does not know. */
export class TranslatedGrant extends Grant {
  private wireReceived: Snapshot;
  /** The later of the server's last value and this client's last write, and the write that is being sent. */
  private start!: Both;
  private next!: Both;
  /** The last `wireBase`, and what it was made from. `moves` knows its parts by their identity. */
  private made: { base: Snapshot; start: Both; wire: Snapshot } | undefined;

  constructor(
    object: ClientObject,
    sent: ClientObject,
    private readonly route: Route,
  ) {
    super(object, route.own);
    const sources = route.sources ?? [];
    const members = Array.from({ length: route.wire.valueSlots }, (_, i) => sources.indexOf(route.wire.firstSlot + i));
    this.wire = { schema: sent.schema, field: route.wire, members };
  }

  override read(reader: BitReader): void {
    const { wire, own, conversion, converter } = this.route;
    this.changed();
    this.wireReceived = readChange(reader, wire.codec, this.wireReceived);
    const before = this.value === undefined ? unlinked(own.initial) : this.value;
    const value = conversion.toOwn(unlinked(this.wireReceived), before, false);
    reportUnknown(converter, own, this.object.replica);
    this.received = unlinked(value === UNKNOWN ? before : value);
    this.start = { own: this.received, wire: this.wireReceived, fromServer: true };
  }

  override check(limits: WriteLimits, value: Snapshot): void {
    limits.check(this.route.wire.codec, this.convert(value, this.wireBase));
  }

  override encode(): Write {
    const { object, start, wireBase } = this;
    const { schema, field } = this.wire;
    const value = this.convert(this.value, wireBase);
    this.next = { own: this.value, wire: value, fromServer: false };
    const edit = encodeEdit(field, start.wire, { base: merges(object, field) ? wireBase : start.wire, value });
    return { objectID: object.id, schema, field, fromServer: start.fromServer, value: edit };
  }

  override noteSent(number: number): void {
    super.noteSent(number);
    this.start = this.next;
    this.changed();
  }

  private changed(): void {
    if (this.route.conversion !== SAME && this.field.holdsComposites) unnoted.of(this.object.replica).add(this);
  }

  /** An instance may come from any field. */
  override beforeCollecting(): void {
    const grants = unnoted.of(this.object.replica);
    if (grants.size === 0) return;
    for (const grant of grants) {
      grants.delete(grant);
      try {
        const { base, wireBase } = grant;
        moves.noting = true;
        toWire(grant.route.conversion, base, base, wireBase);
      } catch {
        // What does not fit is reported when that field is written.
      } finally {
        moves.noting = false;
      }
    }
  }

  private convert(value: Snapshot, wireBase: Snapshot): Snapshot {
    if (this.route.conversion === SAME) return value;
    moves.present = instancesOf(value);
    try {
      return toWire(this.route.conversion, value, this.base, wireBase);
    } finally {
      moves.present = undefined;
    }
  }

  private get wireBase(): Snapshot {
    const { base, start } = this;
    if (this.made?.start !== start || this.made.base !== base)
      this.made = { base, start, wire: toWire(this.route.conversion, base, start.own, start.wire) };
    return this.made.wire;
  }
}

/** Reads past an answer about a field that this client lacks. The next one builds on its value. */
export function skipAnswer(reader: BitReader, sent: ClientObject, { index, codec }: Field, kind: number): void {
  // The wire's objects are never shown, so their `initials` are free to hold it.
  sent.initials ??= [];
  if (kind < REVOKE) reader.bits(2);
  sent.initials[index] = kind < REVOKE ? readChange(reader, codec, sent.initials[index]) : undefined;
}
