import { type References, Unfit } from "../codec/codec.js";
import { Presenter } from "../codec/show.js";
import { Composite, detach, type Ref, type Snapshot } from "../codec/snapshot.js";
import { callbackFailed, type Report, type SyncError } from "../errors.js";
import { ABSENT } from "../protocol/slots.js";
import { type Field, showField } from "../schema/field.js";
import { Population } from "../schema/population.js";
import type { Procedure } from "../schema/procedures.js";
import type { Registry } from "../schema/registry.js";
import { NOWHERE } from "../schema/schema.js";
import { bindingOf, isSynchronisable, notSpawned } from "../schema/synchronisable.js";
import { Copy } from "./copy.js";
import { ReferenceIndex } from "./references.js";
import { ClientTable } from "./table.js";

const UNSPAWNED = new Unfit(
  "unspawned-reference",
  "refers to an object that the server did not send, so it reads null",
);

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
  readonly presenter = new Presenter((ref) => this.resolve(ref));
  /** While set, references to objects that leave in the present frame still resolve. */
  seesLeavers = false;
  private readonly reported = new Set<string>();

  constructor(
    readonly registry: Registry,
    readonly report: Report,
    readonly call: (copy: Copy, procedure: Procedure, values: unknown[]) => unknown,
  ) {
    this.tables = registry.schemas.map((schema) => new ClientTable(schema));
    this.population = new Population(registry);
  }

  copyOf(object: unknown): Copy {
    const binding = bindingOf(object);
    if (binding instanceof Copy && binding.replica === this) return binding;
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
    copy.initials[field.index] ??= detach(field.hidden);
    return copy.initials[field.index];
  }

  /** Brings a field of the instance into line. Returns whether it was out of line. */
  show(copy: Copy, field: Field, thorough = false): boolean {
    const snapshot = this.snapshotOf(copy, field);
    const { seesLeavers, presenter } = this;
    if (field.codec.holdsRefs) this.references.update(copy, field, snapshot);
    this.seesLeavers = copy.rosters === 0;
    presenter.thorough = thorough || snapshot === copy.initials?.[field.index];
    try {
      return showField(copy.object, field, snapshot, presenter);
    } catch (cause) {
      this.reportOnce(`set ${field.label}`, () => callbackFailed(`Setting ${field.label}`, cause));
      return false;
    } finally {
      this.seesLeavers = seesLeavers;
      this.markChanged(copy);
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
        if (holder.alive || (holder.created && target.alive)) holders.add(holder);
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
