import { Applier, type Members } from "../../codec/apply.js";
import { inherit } from "../../codec/diff.js";
import { markRepeats } from "../../codec/holders.js";
import { type Snapshot, targetOf } from "../../codec/snapshot.js";
import { callbackFailed, Refusal } from "../../errors.js";
import { ABSENT } from "../../protocol/state-table.js";
import type { Field } from "../../schema/field.js";
import { applyField } from "../../schema/own-values.js";
import type { Peer } from "../peer.js";
import type { Shares } from "../peers/share.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "../state/capture.js";
import type { ServerObject } from "../state/server-object.js";
import type { WrittenObjects } from "./written-objects.js";

/** Puts peers' values into the game's fields, through `validate` and setters. */
export class FieldStore {
  private readonly applier = Object.assign(new Applier(targetOf), { thorough: true, borrowed: "trust" } as const);
  /** Values from one run of writes that their setters did not keep, perhaps for want of a field that comes later. */
  private unkept: { field: Field; value: Snapshot }[] = [];
  private unkeptTurn = "";

  constructor(
    private readonly capturer: Capturer,
    private readonly written: WrittenObjects,
    private readonly shares: Shares,
    private readonly problems: Problems,
  ) {}

  /** Validates a peer's value and puts it in the field, in the instances of `present`. Returns false if it was refused. */
  put(object: ServerObject, field: Field, next: unknown, peer: Peer, present?: Snapshot): boolean {
    const overrides = this.written.overridesOf(object);
    try {
      const accepted = this.validate(object, field, next, peer);
      if (accepted === ABSENT || !object.alive || this.written.overridesOf(object) !== overrides) return false;
      markRepeats(present);
      const value = inherit(present, accepted);
      applyField(object, field, value, this.applier);
      this.retrySetters(object, field, value, peer);
      return true;
    } catch (cause) {
      if (cause instanceof Refusal) return false;
      this.problems.once(field, "validate", () => callbackFailed(`Writing ${field.label}`, cause));
      return false;
    }
  }

  /** A setter may clamp to another field, whose new value has only now been stored. */
  private retrySetters(object: ServerObject, field: Field, value: Snapshot, peer: Peer): void {
    if (!field.hasSetter && this.unkept.length === 0) return;
    const turn = `${this.shares.of(peer).turn} ${this.capturer.log.stamp} ${object.id}`;
    const kept = (each: Field, wanted: Snapshot): boolean =>
      this.applier.matches(wanted, (object.instance as unknown as Members)[each.name]);
    const earlier = turn === this.unkeptTurn ? this.unkept.filter((each) => each.field !== field) : [];
    this.unkeptTurn = turn;
    // Latest first, as each was waiting for one that came after it.
    this.unkept = earlier.filter((each) => {
      applyField(object, each.field, each.value, this.applier);
      const overrides = this.written.overridesOf(object);
      const written = overrides?.fields[each.field.index];
      if (written) written.value = overrides.read(written);
      return !kept(each.field, each.value);
    });
    if (field.hasSetter && !kept(field, value)) this.unkept.unshift({ field, value });
  }

  private validate({ instance }: ServerObject, field: Field, next: unknown, peer: Peer): Snapshot | typeof ABSENT {
    let result = next;
    if (field.validate) {
      const previous = (instance as unknown as Members)[field.name];
      result = field.validate(next, previous, instance, peer);
      // A write may well say what the server has carried the field on to, and letting that through is no refusal.
      if (Object.is(result, previous) && !Object.is(next, previous)) return ABSENT;
      if (result instanceof Promise) result.catch(() => {});
    }
    const label = field.validate ? `The result of validating ${field.label}` : field.label;
    return this.capturer.comparer.value(field, label, field.codec, result, undefined);
  }
}
