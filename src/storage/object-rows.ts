import { Capture } from "../codec/codec.js";
import type { Snapshot } from "../codec/snapshot.js";
import { bindingOf } from "../schema/binding.js";
import { Group } from "../schema/group.js";
import { NOWHERE } from "../schema/sample.js";
import { isSynchronisable } from "../schema/synchronisable.js";
import type { SavedParts } from "../server/saving/parts.js";
import type { ServerObject } from "../server/state/server-object.js";
import type { Commit } from "./backends/storage.js";
import { ClassRows, type RowContext } from "./class-rows.js";
import type { StoredObject } from "./format/records.js";
import { GoneIDs } from "./gone-ids.js";
import { type Cell, savedClassOf } from "./saved-class.js";
import { UnsavedValues } from "./unsaved-values.js";

/** References are stored by ID. Those to objects that a save does not have load as `null`. */
export function savingCapture({ objects }: SavedParts): Capture {
  return new Capture({
    refTo: (value) =>
      isSynchronisable(value) ? (value.world === objects.world ? bindingOf(value)?.ref : NOWHERE) : undefined,
    hides: () => false,
  });
}

/** Finds the saved objects that have changed, come or gone since the last commit. */
export class ObjectRows implements RowContext {
  /** Stored fields that the code lacks, as JSON members. They are written back as they came. */
  readonly kept = new WeakMap<ServerObject, string>();
  readonly unsaved: UnsavedValues;
  /** By ClassID less one. */
  private readonly classes: ClassRows[];
  private readonly capturing: Capture;
  private readonly gone = new GoneIDs();

  constructor(private readonly parts: SavedParts) {
    const { registry, objects, saving, families, priorities } = parts;
    this.unsaved = new UnsavedValues(parts.problems);
    this.capturing = savingCapture(parts);
    this.classes = registry.schemas.map((schema) => new ClassRows(savedClassOf(schema), this));
    const rowsOf = (object: ServerObject): ClassRows | undefined =>
      saving.saves(object) ? this.classes[object.classID - 1] : undefined;
    const renewText = (object: ServerObject): void => rowsOf(object)?.renewText(object);
    for (const object of objects.population.byID.values()) rowsOf(object)?.add(object);
    objects.spawned.add((object) => rowsOf(object)?.add(object));
    objects.despawning.add((object) => rowsOf(object)?.remove(object) && this.gone.add(object.id));
    for (const hook of [
      objects.ownershipChanged,
      objects.modeChosen,
      objects.sleepChanged,
      families.moved,
      priorities.changed,
    ])
      hook.add(renewText);
    objects.identityChanged.add(renewText);
  }

  assumeStored(differs: (object: ServerObject) => boolean): void {
    for (const rows of this.classes) rows.assumeStored(differs);
  }

  takeChanges(): Pick<Required<Commit>, "objects" | "goneObjects"> {
    this.unsaved.beginComparison();
    const objects = this.classes.flatMap((rows) => rows.takeBatch() ?? []);
    return { objects, goneObjects: this.gone.take() };
  }

  /** The last changes may not have been stored. */
  retry(): void {
    for (const rows of this.classes) rows.retry();
    this.gone.retry();
  }

  capture({ codec, field }: Cell, value: unknown, before: Snapshot): Snapshot {
    const { capturing } = this;
    const snapshot = capturing.run(codec, value, before, field);
    if (capturing.repair) this.unsaved.report(field.label, capturing.repair);
    return snapshot;
  }

  failed({ id }: ServerObject, { field, path }: Cell, problem: unknown): void {
    this.unsaved.add(id, `${path}`, field.label, problem);
  }

  keptFields(object: ServerObject): string {
    return this.kept.get(object) ?? "";
  }

  rest(object: ServerObject): string {
    const { objects, priorities, clientSpawns } = this.parts;
    const { ownedBy, identity } = object;
    const priority = priorities.priorityOf(object);
    const rest: Omit<StoredObject, "id" | "class" | "fields"> = {
      owner:
        identity !== null
          ? { identity }
          : ownedBy === "everyone"
            ? ownedBy
            : ownedBy
              ? { peer: ownedBy.id }
              : undefined,
      parent: object.parent?.id,
      audience: this.audienceOf(object),
      mode: object.chosenMode ?? undefined,
      asleep: object.asleep || undefined,
      // It is kept in single precision.
      priority: priority === 1 ? undefined : Number(priority.toPrecision(7)),
      onOwnerLeave: objects.onOwnerLeave.get(object),
      spawnedFor: object.spawnedFor?.id,
      madeBy: clientSpawns.makers.get(object),
    };
    const members = JSON.stringify(rest).slice(1, -1);
    return members && `,${members}`;
  }

  private audienceOf({ audience }: ServerObject): StoredObject["audience"] {
    if (typeof audience === "string") return audience === "owner" ? audience : undefined;
    if (audience instanceof Group && typeof audience.name !== "function") return { group: audience.name };
    return { named: this.parts.saving.nameOf(audience) as string };
  }
}
