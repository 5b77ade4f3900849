import type { BitReader } from "../../codec/bit-reader.js";
import { inherit } from "../../codec/diff.js";
import { Merge } from "../../codec/merge.js";
import { readChange } from "../../codec/patch.js";
import { equal, type Snapshot } from "../../codec/snapshot.js";
import { ABSENT, type SlotValue } from "../../protocol/state-table.js";
import { type Edit, encodeEdit, merges, type Write, type WriteLimits } from "../../protocol/write.js";
import type { Field } from "../../schema/field.js";
import type { Schema } from "../../schema/schema.js";
import type { ClientObject, LocalField } from "../state/client-object.js";
import { ReplacedValues } from "./replaced-values.js";

/** A field that this client may write. */
export class Grant implements LocalField {
  /** What the field held when it was last looked at or set. Anything else in it is a new write. */
  value: Snapshot;
  /** What it held before the edits that have not been sent yet. */
  base: Snapshot;
  /** The last value from the server. An edit travels as the change from this, or from the last write. */
  received: Snapshot;
  private written: SlotValue = ABSENT;
  /** Its writes that the server has not dealt with, each with its number. */
  inFlight: (Edit & { number: number })[] = [];
  /** Counts its writes and the server's answers. */
  version = 0;
  lostAt = -Infinity;
  /** What the server calls it, and if it lays a struct out differently, which member here each of its members is. */
  wire: { schema: Schema; field: Field; members?: number[] };
  readonly replaced = new ReplacedValues();
  readonly onReplace = this.replaced.add;

  constructor(
    readonly object: ClientObject,
    readonly field: Field,
  ) {
    this.wire = { schema: object.schema, field };
  }

  /** Takes the server's value. */
  read(reader: BitReader): void {
    this.received = readChange(reader, this.field.codec, this.received);
  }

  /** The field is about to be looked at for a write. */
  beforeCollecting(): void {}

  /** Throws `Unfit` for a value that the server would not take. */
  check(limits: WriteLimits, value: Snapshot): void {
    limits.check(this.field.codec, value);
  }

  /** Makes the unsent edits a write. */
  encode(): Write {
    const { object, field, received, written, value } = this;
    const fromServer = written === ABSENT || !equal(this.base, written);
    const start = fromServer && !equal(this.base, received) ? received : this.base;
    // The server needs the base itself only to merge by.
    const base = merges(object, field) ? this.base : start;
    return {
      objectID: object.id,
      schema: object.schema,
      field,
      fromServer,
      value: encodeEdit(field, start, { base, value }),
    };
  }

  noteSent(number: number): void {
    const { base, value } = this;
    if (!merges(this.object, this.field)) this.inFlight.length = 0;
    this.inFlight.push({ number, base, value });
    this.base = this.written = value;
  }

  /** What the server will make of its present value once this client's edits have reached it. */
  rebased(): Edit {
    const base = this.inFlight.reduce((value, edit) => new Merge().run(edit.base, value, edit.value), this.received);
    return { base, value: new Merge().run(this.base, base, this.value) };
  }

  /** Takes a value for the field, which has to be applied next. `present` is what is there. */
  adopt({ base, value }: Edit, present: Snapshot): void {
    this.value = inherit(present, value);
    this.base = Object.is(base, value) ? this.value : base;
    this.version++;
  }

  /** The server has dropped whatever is in flight. */
  startAfresh(): void {
    this.inFlight = [];
    this.written = ABSENT;
  }
}
