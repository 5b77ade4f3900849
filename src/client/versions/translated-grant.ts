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
import { reportUnknown, slotSources } from "./fields.js";
import { moves } from "./moves.js";
import type { FieldPair } from "./pairing.js";
import type { TranslatingReader } from "./translating-reader.js";
import type { WireTable } from "./wire-table.js";

/** One value, as this client has it and as it is on the wire. */
interface Both {
  own: Snapshot;
  wire: Snapshot;
  fromServer: boolean;
}

/** By replica: the grants whose values have changed since `moves` was told of them. That waits for a write, up to a point. */
const unnoted = new StateMap<object, Set<TranslatedGrant>>(() => new Set());
const MOST_UNNOTED = 1000;

/** A field that this client writes and the server lays out differently. Its edits leave alone what this client does not know. */
class TranslatedGrant extends Grant {
  private wireReceived: Snapshot;
  /** The later of the server's last value and this client's last write, and the write that is being sent. */
  private start!: Both;
  private next!: Both;

  constructor(
    object: ClientObject,
    sent: ClientObject,
    private readonly pair: FieldPair,
  ) {
    super(object, pair.own);
    const sources = slotSources(pair, sent.schema, object.schema) ?? [];
    const members = Array.from({ length: pair.wire.valueSlots }, (_, i) => sources.indexOf(pair.wire.firstSlot + i));
    this.wire = { schema: sent.schema, field: pair.wire, members };
  }

  override read(reader: BitReader): void {
    const { wire, own, conversion, converter } = this.pair;
    this.changed();
    this.wireReceived = readChange(reader, wire.codec, this.wireReceived);
    const before = this.value === undefined ? unlinked(own.initial) : this.value;
    const value = conversion.toOwn(unlinked(this.wireReceived), before, false);
    reportUnknown(converter, own, this.object.replica);
    this.received = unlinked(value === UNKNOWN ? before : value);
    this.start = { own: this.received, wire: this.wireReceived, fromServer: true };
  }

  override check(limits: WriteLimits, value: Snapshot): void {
    limits.check(this.pair.wire.codec, this.convert(value, this.wireBase));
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
    const grants = unnoted.of(this.object.replica);
    if (grants.size >= MOST_UNNOTED) this.noteAll();
    if (this.pair.conversion !== SAME && this.field.holdsComposites) grants.add(this);
  }

  /** An instance may come from any field. */
  private noteAll(): void {
    const grants = unnoted.of(this.object.replica);
    for (const grant of grants) {
      grants.delete(grant);
      try {
        const { base, wireBase } = grant;
        moves.noting = true;
        toWire(grant.pair.conversion, base, base, wireBase);
      } catch {
        // What does not fit is reported when that field is written.
      } finally {
        moves.noting = false;
      }
    }
  }

  private convert(value: Snapshot, wireBase: Snapshot): Snapshot {
    if (this.pair.conversion === SAME) return value;
    this.noteAll();
    moves.present = instancesOf(value);
    try {
      return toWire(this.pair.conversion, value, this.base, wireBase);
    } finally {
      moves.present = new Set();
    }
  }

  private get wireBase(): Snapshot {
    return toWire(this.pair.conversion, this.base, this.start.own, this.start.wire);
  }
}

/** A new grant for what the server has named, unless this client lacks that. */
export function translateGrant(frames: TranslatingReader, sent: ClientObject, field: Field): Grant | undefined {
  const pair = (sent.table as WireTable).routes[field.index];
  return pair && new TranslatedGrant(frames.ownOf(sent) as ClientObject, sent, pair);
}

/** Reads past an answer about a field that this client lacks. The next one builds on its value. */
export function skipAnswer(reader: BitReader, sent: ClientObject, { index, codec }: Field, kind: number): void {
  sent.initials ??= [];
  if (kind < REVOKE) reader.bits(2);
  sent.initials[index] = kind < REVOKE ? readChange(reader, codec, sent.initials[index]) : undefined;
}
