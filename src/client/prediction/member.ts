import { Applier } from "../../codec/apply.js";
import { captureError } from "../../codec/codec.js";
import { equal, type Snapshot, targetOf, unlinked } from "../../codec/snapshot.js";
import { type RoundScalars, roundOrThrow, scalarRounders } from "../../motion/rounding.js";
import { ABSENT, type SlotValue } from "../../protocol/state-table.js";
import type { Field, Members } from "../../schema/field.js";
import { applyField } from "../../schema/own-values.js";
import type { ClientObject } from "../state/client-object.js";
import type { OwnInputs } from "./own-inputs.js";
import type { PredictedDisplay } from "./predicted-display.js";
import { restore, uncoverGetters } from "./rewinding.js";

/** A member's values at the end of one tick, by field index. Those that were not predicted then are `ABSENT`. */
export type Row = SlotValue[];

const NO_ROW: Row = [];
const applier = /* @__PURE__ */ Object.assign(/* @__PURE__ */ new Applier(targetOf), { thorough: true });

function assign({ instance }: ClientObject, { name }: Field, value: Snapshot): boolean {
  try {
    (instance as unknown as Members)[name] = value;
    return true;
  } catch {
    // The game has frozen it. The general path reports that.
    return false;
  }
}

/** One object of a set that is being predicted. */
export class Member {
  /** It is made when the member first has predicted values. */
  display: PredictedDisplay | null = null;
  inputs: OwnInputs | null = null;
  /** At the newest tick that it was part of. */
  row = NO_ROW;
  /** During a replay: its row from before, unless it was no member then. */
  shownRow: Row | null = null;
  /** For one that a step here has spawned: the tick of that, in the last run and as it was displayed. */
  bornAt: number | null = null;
  shownBornAt: number | null = null;
  /** The last showing on the screen at which the server had it, and at which the newest tick did. */
  confirmedAt = 0;
  presentAt = 0;
  private readonly hasGetters: boolean;
  /** Whether all of its fields are scalars in plain properties, which a replay then reads and assigns directly. */
  private readonly hasOnlyScalars: boolean;
  private readonly roundScalars: RoundScalars | undefined;

  constructor(readonly object: ClientObject) {
    this.hasGetters = object.schema.fields.some(({ getterOnly }) => getterOnly);
    this.hasOnlyScalars =
      !this.hasGetters &&
      !object.schema.fields.some((field) => field.holdsComposites || field.holdsRefs || field.hasSetter);
    this.roundScalars = this.hasOnlyScalars ? scalarRounders.of(object.schema) : undefined;
  }

  /** Gives it the server's values. */
  rewind(): void {
    const { object } = this;
    const { fields } = object.schema;
    let done = 0;
    for (; this.isPlain && done < fields.length; done++) {
      const value = object.table.get(object.row, fields[done].firstSlot);
      if (value === ABSENT || !assign(object, fields[done], value)) break;
    }
    if (done < fields.length) restore(object);
    if (this.hasGetters) uncoverGetters(object);
  }

  /** Rounds what a tick has changed, and returns the result. */
  round(): Row {
    this.row = (this.isPlain && this.roundScalars?.(this.object.instance)) || this.roundEach();
    return this.row;
  }

  /** Puts back its newest values, where a frame's have taken their place. */
  reapply(): void {
    const { object, row } = this;
    const instance = object.instance as unknown as Members;
    if (this.hasGetters) this.rewind();
    for (const field of object.schema.fields) {
      const value = row[field.index];
      if (value === ABSENT || !this.isPredicted(field) || Object.is(instance[field.name], value)) continue;
      if (this.isPlain && assign(object, field, value)) continue;
      try {
        applyField(object, field, unlinked(value), applier);
      } catch {
        // A setter that throws has been reported for the server's value.
      }
    }
  }

  /** Adds to `wrong` the fields in which the server's values differ from a row. */
  findMispredicted(row: Row, wrong: Map<Field, Member>): void {
    const { object } = this;
    const { replica, table } = object;
    for (const field of object.schema.fields) {
      const actual = this.hasOnlyScalars ? table.get(object.row, field.firstSlot) : table.gather(object.row, field);
      const predicted = row[field.index];
      if (actual === ABSENT || (predicted !== ABSENT && equal(predicted, actual)) || !this.isPredicted(field)) continue;
      // A reference may read null here, or be to a spawn that had no ID then.
      const isSameTarget =
        predicted !== ABSENT && field.holdsRefs && replica.applier.matches(actual, applier.copy(unlinked(predicted)));
      if (!isSameTarget) wrong.set(field, this);
    }
  }

  /** The first field in which its newest values differ from an earlier run's. */
  changedFrom(row: Row): Field | undefined {
    for (const field of this.object.schema.fields) {
      const before = row[field.index];
      const now = this.row[field.index];
      if (before === ABSENT || now === ABSENT || equal(before, now)) continue;
      if (!(field.holdsRefs && applier.matches(now, applier.copy(unlinked(before))))) return field;
    }
    return undefined;
  }

  private roundEach(): Row {
    const before = this.row;
    const { fields } = this.object.schema;
    const row: Row = [];
    for (let i = 0; i < fields.length; i++)
      row[i] = this.isPredicted(fields[i]) ? this.roundField(fields[i], before[i]) : ABSENT;
    return row;
  }

  /** A value that does not fit gives way to the server's, as it does on the wire. */
  private roundField(field: Field, before: SlotValue): Snapshot {
    const { object } = this;
    const { replica } = object;
    try {
      return roundOrThrow(object, field, before === ABSENT ? undefined : before);
    } catch (problem) {
      replica.reportOnce(field, "step", () => captureError(problem, field.label));
      replica.show(object, field, true);
      return unlinked(replica.snapshotOf(object, field));
    }
  }

  private get isPlain(): boolean {
    const { local, expected, table } = this.object;
    return this.hasOnlyScalars && !local && !expected && !table.unpaired;
  }

  private isPredicted(field: Field): boolean {
    return !field.getterOnly && !this.object.isLocal(field.index);
  }
}
