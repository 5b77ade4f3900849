import { Applier, defineField } from "../codec/apply.js";
import { type Ref, type Snapshot, unlinked } from "../codec/snapshot.js";
import { ABSENT, gatherField, type SlotValue } from "../protocol/state-table.js";
import { type Binding, bindingOf } from "../schema/binding.js";
import type { Field, Members } from "../schema/field.js";
import { shareBinding } from "../schema/synchronisable.js";
import type { Layout } from "./layout.js";

/** An object with the class, IDs and owner of `original`, and no fields yet. */
export function blankStandIn(original: object): Members {
  const instance = Object.create(Object.getPrototypeOf(original));
  shareBinding(instance, bindingOf(original) as Binding);
  return instance;
}

/**
 * A stand-in for an object at another moment. It has the object's class, so getters and methods work on it, and its own
 * copy of every synchronised field.
 */
export class StandIn {
  readonly instance: Members;
  /** Fill this by slot before calling `show`. */
  readonly numbers: Float64Array;
  private readonly hadNumber: Uint8Array;
  private others: SlotValue[] | null = null;
  private readonly applier: Applier;

  constructor(
    private readonly layout: Layout,
    original: object,
    resolve: (ref: Ref) => object | null,
  ) {
    this.instance = blankStandIn(original);
    this.numbers = new Float64Array(layout.width);
    this.hadNumber = new Uint8Array(layout.numeric.length);
    this.applier = new Applier(resolve);
  }

  /** Everything but numbers is looked at only when `others` is another list than last time, or references have changed. */
  show(others: SlotValue[], referencesChanged: boolean): void {
    const { layout, numbers, hadNumber } = this;
    // Prediction and reckoning run ahead of `others`, so a number may come and go with no change there.
    for (let i = 0; i < layout.numeric.length; i++) {
      const hasNumber = Number.isNaN(numbers[layout.numeric[i]]) ? 0 : 1;
      if (hasNumber !== hadNumber[i]) this.others = null;
      hadNumber[i] = hasNumber;
    }
    if (others !== this.others || referencesChanged) {
      for (const field of layout.schema.fields) {
        if ((referencesChanged && field.holdsRefs) || this.differs(field, others)) this.showField(field, others);
      }
      this.others = others;
    }
    layout.assign(this.instance, this.numbers);
  }

  private differs({ firstSlot, endSlot }: Field, others: SlotValue[]): boolean {
    if (!this.others) return true;
    for (let slot = firstSlot; slot < endSlot; slot++) if (!Object.is(others[slot], this.others[slot])) return true;
    return false;
  }

  private showField(field: Field, others: SlotValue[]): void {
    const { numbers, instance } = this;
    const known = gatherField(field, (slot) => (Number.isNaN(numbers[slot]) ? others[slot] : numbers[slot]));
    const snapshot: Snapshot = unlinked(known === ABSENT ? field.hidden : known);
    // An own property, so that no setter of the game's runs for a mere likeness.
    if (Object.hasOwn(instance, field.name)) instance[field.name] = this.applier.copy(snapshot, instance[field.name]);
    else defineField(instance, field.name, this.applier.copy(snapshot));
  }
}
