import { Applier, type Borrowed, type Members } from "../../codec/apply.js";
import { type References, Unfit } from "../../codec/codec.js";
import { Composite, type Ref, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { callbackFailed, type Report, SyncError } from "../../errors.js";
import { ABSENT } from "../../protocol/state-table.js";
import { bindingOf } from "../../schema/binding.js";
import type { Field } from "../../schema/field.js";
import { applyField, releaseValues } from "../../schema/own-values.js";
import { Population } from "../../schema/population.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Registry } from "../../schema/registry.js";
import { NOWHERE } from "../../schema/sample.js";
import { isSynchronisable, notSpawned } from "../../schema/synchronisable.js";
import { onceEach, type ReportOnce } from "../../util/report-once.js";
import { type Assigner, assignerFor } from "./assign.js";
import { ClientObject } from "./client-object.js";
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
  readonly assigners: Assigner[];
  /** The objects that the game can see. */
  readonly population: Population<ClientObject>;
  /** Those, and also the refused ones and those leaving in the present frame. */
  readonly objects = new Map<number, ClientObject>();
  readonly references = new ReferenceIndex();
  /** Objects whose observers are due to be told. */
  changed: ClientObject[] = [];
  readonly applier = new Applier((ref) => this.resolve(ref));
  /** While set, references to objects that leave in the present frame still resolve. */
  seesLeavers = false;
  /** The fields whose setters have run since `retrySetters`. */
  private setters: [ClientObject, Field][] = [];
  readonly reportOnce: ReportOnce;
  /** Set by messages and calls. */
  sendCall!: (object: ClientObject, procedure: Procedure, values: unknown[], input: number) => unknown;
  /** Whether an object that has left is still on the screen. */
  lingers: (object: ClientObject) => boolean = () => false;

  constructor(
    readonly registry: Registry,
    readonly report: Report,
  ) {
    this.reportOnce = onceEach(report);
    this.tables = registry.schemas.map((schema) => new ClientTable(schema));
    this.assigners = this.tables.map(assignerFor);
    this.population = new Population(registry);
  }

  objectOf(instance: unknown): ClientObject {
    const binding = bindingOf(instance);
    if (binding instanceof ClientObject && binding.replica === this) return binding;
    throw notSpawned(instance);
  }

  /** The copy of an object that is here, or is leaving in the present frame, or is still on the screen. */
  presentObjectOf(instance: unknown): ClientObject {
    const object = this.objectOf(instance);
    if (object.alive || this.lingers(object) || (this.objects.get(object.id) === object && object.rosters === 0))
      return object;
    throw notSpawned(instance);
  }

  resolve({ id }: Ref, seesLeavers = this.seesLeavers): object | null {
    const object = this.objects.get(id);
    return object && (object.alive || (seesLeavers && object.rosters === 0)) ? object.instance : null;
  }

  refTo(value: object, capture: { repair: Unfit | null }): Ref | undefined {
    const binding = bindingOf(value);
    if (binding instanceof ClientObject && binding.replica === this && binding.id > 0) {
      // After a fresh login the same ID may be another object's.
      return this.objects.get(binding.id) === binding ? binding.ref : NOWHERE;
    }
    if (!isSynchronisable(value)) return undefined;
    capture.repair = UNSPAWNED;
    return NOWHERE;
  }

  /** Whether a prediction has despawned it, and the server has yet to. */
  isHidden({ alive, id }: ClientObject): boolean {
    return alive && !this.population.byID.has(id);
  }

  hides(ref: Ref): boolean {
    return !this.population.byID.has(ref.id);
  }

  /** What a field should hold. */
  snapshotOf(object: ClientObject, field: Field): Snapshot {
    const local = object.local?.[field.index] ?? object.expected?.[field.index];
    const known = local ? local.value : object.table.gather(object.row, field);
    if (known !== ABSENT) return known;
    if (!(field.hidden instanceof Composite)) return field.hidden;
    object.initials ??= [];
    object.initials[field.index] ??= unlinked(field.hidden);
    return object.initials[field.index];
  }

  /** Brings a field of the instance into line. Returns whether it was out of line. */
  show(object: ClientObject, field: Field, thorough = false, borrowed: Borrowed = "compare"): boolean {
    if (object.table.unpaired?.[field.index]) return false;
    const snapshot = this.snapshotOf(object, field);
    const { seesLeavers, applier } = this;
    if (field.holdsRefs) this.references.update(object, field, snapshot);
    this.seesLeavers = object.rosters === 0;
    applier.thorough = thorough || snapshot === object.initials?.[field.index];
    applier.borrowed = borrowed;
    applier.onReplace = object.local?.[field.index]?.onReplace;
    try {
      const changed = applyField(object, field, snapshot, applier);
      if (changed && field.hasSetter) this.setters.push([object, field]);
      return changed;
    } catch (cause) {
      this.reportOnce(field, "set", () => callbackFailed(`Setting ${field.label}`, cause));
      return false;
    } finally {
      this.seesLeavers = seesLeavers;
      this.markChanged(object);
    }
  }

  /** Whether a field reads as it should. */
  holds(object: ClientObject, field: Field): boolean {
    if (object.table.unpaired?.[field.index]) return true;
    const wanted = this.snapshotOf(object, field);
    const { seesLeavers } = this;
    try {
      const value = (object.instance as unknown as Members)[field.name];
      if (field.hasSetter && isHairOff(value, wanted)) return true;
      this.seesLeavers = object.rosters === 0;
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
    const fields = new Map<ClientObject, Set<Field>>();
    for (const [object, field] of this.setters) {
      const others = fields.get(object) ?? new Set(object.schema.fields.filter(({ index }) => !object.local?.[index]));
      fields.set(object, others.add(field));
    }
    const all = [...fields].flatMap(([object, set]) =>
      Array.from(set, (field): [ClientObject, Field] => [object, field]),
    );
    const findWrong = (): [ClientObject, Field][] => all.filter(([object, field]) => !this.holds(object, field));
    let wrong = findWrong();
    // Putting one right may upset another, so one round without progress is allowed.
    for (let fewest = wrong.length, stuck = 0; wrong.length > 0 && stuck < 2; fewest = Math.min(fewest, wrong.length)) {
      for (const [object, field] of wrong) this.show(object, field, true);
      wrong = findWrong();
      stuck = wrong.length < fewest ? 0 : stuck + 1;
    }
    this.setters = [];
    for (const [object, field] of wrong) {
      // What optimistic calls expect is worked out again after each frame.
      if (object.local?.[field.index] || object.expected) continue;
      const message = `${field.label} does not read as the server's value after being set to it: a setter has changed it`;
      this.reportOnce(field, "set", () => new SyncError("value-not-kept", message));
    }
  }

  /** Resolves again the references to objects that have just come or gone. */
  resolveReferrers(targets: ClientObject[]): void {
    let referrers: Set<ClientObject> | undefined;
    for (const target of targets) {
      this.references.noteFlip(target);
      for (const referrer of this.references.referrersOf(target.id)) {
        referrers ??= new Set();
        // One that is leaving keeps what goes with it, but its watchers must find what has just come.
        if (referrer.alive || (referrer.created && (target.alive || !target.created))) referrers.add(referrer);
      }
    }
    for (const referrer of referrers ?? []) {
      for (const field of referrer.schema.fields)
        if (this.references.refers(referrer, field)) this.show(referrer, field, true);
    }
  }

  markWritten(object: ClientObject): void {
    this.markChanged(object);
    for (const observer of object.observers ?? []) observer.written?.();
  }

  markChanged(object: ClientObject): void {
    if (!object.observers || object.changed) return;
    object.changed = true;
    this.changed.push(object);
  }

  /** Takes an object out of the game's sight. */
  withdraw(object: ClientObject): void {
    if (!object.alive) return;
    object.alive = false;
    object.leaveFastPath();
    this.population.remove(object.id, object);
    releaseValues(object);
  }

  discard(object: ClientObject): void {
    this.objects.delete(object.id);
    this.references.remove(object);
    object.table.removeRow(object.row);
    object.observers = object.local = object.expected = null;
  }
}
