import { Applier, type Borrowed, type Members } from "../../codec/apply.js";
import { type References, Unfit } from "../../codec/codec.js";
import { Composite, type Ref, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { callbackFailed, type Report, SyncError } from "../../errors.js";
import { ABSENT } from "../../protocol/state-table.js";
import type { Field } from "../../schema/field.js";
import { applyField, releaseValues } from "../../schema/own-values.js";
import { Population } from "../../schema/population.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Registry } from "../../schema/registry.js";
import { NOWHERE } from "../../schema/sample.js";
import { bindingOf, isSynchronisable, notSpawned } from "../../schema/synchronisable.js";
import { Copy } from "./client-object.js";
import { ReferenceIndex } from "./references.js";
import { ClientTable } from "./table.js";

const UNSPAWNED = new Unfit(
  "unspawned-reference",
  "refers to an object that the server did not send, so it reads null",
);

/** A number that an accessor converts there and back, such as degrees kept as radians, may lose its last bits. */
function isHairOff(value: unknown, wanted: Snapshot): boolean {
  if (typeof value !== "number" || typeof wanted !== "number") return false;
  return Math.abs(value - wanted) < Math.min(Math.abs(wanted) * 1e-14, 1e-6);
}

/** A client's objects, and the one place that puts the server's values into them. */
export class Replica implements References {
  peerID = 0;
  readonly tables: ClientTable[];
  /** The objects that the game can see. */
  readonly population: Population<Copy>;
  /** Those, and also the refused ones and those leaving in the present frame. */
  readonly copies = new Map<number, Copy>();
  readonly references = new ReferenceIndex();
  /** Objects whose observers are due to be told. */
  changed: Copy[] = [];
  readonly applier = new Applier((ref) => this.resolve(ref));
  /** While set, references to objects that leave in the present frame still resolve. */
  seesLeavers = false;
  /** The fields whose setters have run since `retrySetters`. */
  private setters: [Copy, Field][] = [];
  private readonly reported = new Set<string>();

  constructor(
    readonly registry: Registry,
    readonly report: Report,
    readonly call: (copy: Copy, procedure: Procedure, values: unknown[], input: number) => unknown,
  ) {
    this.tables = registry.schemas.map((schema) => new ClientTable(schema));
    this.population = new Population(registry);
  }

  copyOf(object: unknown): Copy {
    const binding = bindingOf(object);
    if (binding instanceof Copy && binding.replica === this) return binding;
    throw notSpawned(object);
  }

  /** The copy of an object that is here, or is leaving in the present frame, or is still on the screen. */
  presentCopyOf(object: unknown): Copy {
    const copy = this.copyOf(object);
    if (copy.alive || copy.displayed || (this.copies.get(copy.id) === copy && copy.rosters === 0)) return copy;
    throw notSpawned(object);
  }

  resolve({ id }: Ref, seesLeavers = this.seesLeavers): object | null {
    const copy = this.copies.get(id);
    return copy && (copy.alive || (seesLeavers && copy.rosters === 0)) ? copy.object : null;
  }

  refTo(value: object, capture: { repair: Unfit | null }): Ref | undefined {
    const binding = bindingOf(value);
    if (binding instanceof Copy && binding.replica === this) {
      // After a fresh login the same ID may be another object's.
      return this.copies.get(binding.id) === binding ? binding.ref : NOWHERE;
    }
    if (!isSynchronisable(value)) return undefined;
    capture.repair = UNSPAWNED;
    return NOWHERE;
  }

  hides(ref: Ref): boolean {
    return !this.population.byID.has(ref.id);
  }

  /** What a field should hold. */
  snapshotOf(copy: Copy, field: Field): Snapshot {
    const claim = copy.claims?.[field.index];
    const known = claim ? claim.value : copy.table.gather(copy.row, field);
    if (known !== ABSENT) return known;
    if (!(field.hidden instanceof Composite)) return field.hidden;
    copy.initials ??= [];
    copy.initials[field.index] ??= unlinked(field.hidden);
    return copy.initials[field.index];
  }

  /** Brings a field of the instance into line. Returns whether it was out of line. */
  show(copy: Copy, field: Field, thorough = false, borrowed: Borrowed = "compare"): boolean {
    const snapshot = this.snapshotOf(copy, field);
    const { seesLeavers, applier } = this;
    if (field.holdsRefs) this.references.update(copy, field, snapshot);
    this.seesLeavers = copy.rosters === 0;
    applier.thorough = thorough || snapshot === copy.initials?.[field.index];
    applier.borrowed = borrowed;
    applier.onReplace = copy.claims?.[field.index]?.replaced.add;
    try {
      const changed = applyField(copy, field, snapshot, applier);
      if (changed && field.hasSetter) this.setters.push([copy, field]);
      return changed;
    } catch (cause) {
      this.reportOnce(`set ${field.label}`, () => callbackFailed(`Setting ${field.label}`, cause));
      return false;
    } finally {
      this.seesLeavers = seesLeavers;
      this.markChanged(copy);
    }
  }

  /** Whether a field reads as it should. */
  holds(copy: Copy, field: Field): boolean {
    const wanted = this.snapshotOf(copy, field);
    const { seesLeavers } = this;
    try {
      const value = (copy.object as unknown as Members)[field.name];
      if (field.hasSetter && isHairOff(value, wanted)) return true;
      this.seesLeavers = copy.rosters === 0;
      return this.applier.matches(wanted, value);
    } catch {
      return false;
    } finally {
      this.seesLeavers = seesLeavers;
    }
  }

  /** A setter may depend on fields that were set after it, or change them. So they are set again while that helps. */
  retrySetters(): void {
    if (this.setters.length === 0) return;
    const fields = new Map<Copy, Set<Field>>();
    for (const [copy, field] of this.setters) {
      const others = fields.get(copy) ?? new Set(copy.schema.fields.filter(({ index }) => !copy.claims?.[index]));
      fields.set(copy, others.add(field));
    }
    const all = [...fields].flatMap(([copy, set]) => Array.from(set, (field): [Copy, Field] => [copy, field]));
    const findWrong = (): [Copy, Field][] => all.filter(([copy, field]) => !this.holds(copy, field));
    let wrong = findWrong();
    // Putting one right may upset another, so one round without progress is allowed.
    for (let fewest = wrong.length, stuck = 0; wrong.length > 0 && stuck < 2; fewest = Math.min(fewest, wrong.length)) {
      for (const [copy, field] of wrong) this.show(copy, field, true);
      wrong = findWrong();
      stuck = wrong.length < fewest ? 0 : stuck + 1;
    }
    this.setters = [];
    for (const [copy, field] of wrong) {
      if (copy.claims?.[field.index]) continue;
      const message = `${field.label} does not read as the server's value after being set to it: a setter has changed it`;
      this.reportOnce(`set ${field.label}`, () => new SyncError("value-not-kept", message));
    }
  }

  /** Resolves again the references to objects that have just come or gone. */
  resolveHolders(targets: Copy[]): void {
    let holders: Set<Copy> | undefined;
    for (const target of targets) {
      this.references.noteFlip(target);
      for (const holder of this.references.holdersOf(target.id)) {
        holders ??= new Set();
        // One that is leaving keeps what goes with it, but its watchers must find what has just come.
        if (holder.alive || (holder.created && (target.alive || !target.created))) holders.add(holder);
      }
    }
    for (const holder of holders ?? []) {
      for (const field of holder.schema.fields) if (holder.targets?.[field.index]) this.show(holder, field, true);
    }
  }

  markChanged(copy: Copy): void {
    if (!copy.observers || copy.changed) return;
    copy.changed = true;
    this.changed.push(copy);
  }

  /** Takes an object out of the game's sight. */
  withdraw(copy: Copy): void {
    if (!copy.alive) return;
    copy.alive = copy.simple = false;
    this.population.remove(copy.id, copy);
    releaseValues(copy);
  }

  discard(copy: Copy): void {
    this.copies.delete(copy.id);
    this.references.remove(copy);
    copy.table.removeRow(copy.row);
    copy.observers = copy.claims = null;
  }

  reportOnce(key: string, describe: () => SyncError): void {
    if (this.reported.has(key)) return;
    this.reported.add(key);
    this.report(describe());
  }
}
