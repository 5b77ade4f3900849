import { Applier, type Members } from "../codec/apply.js";
import { Capture, Unfit } from "../codec/codec.js";
import { isObject, Ref, type Snapshot, targetOf, unlinked } from "../codec/snapshot.js";
import { wordsFor } from "../codec/type-description.js";
import { explain, SyncError } from "../errors.js";
import { MAX_NESTING } from "../protocol/record.js";
import { type Binding, LOCAL_REFERENCES } from "../schema/binding.js";
import { checkDirection } from "../schema/direction.js";
import type { Field } from "../schema/field.js";
import { group } from "../schema/group.js";
import { adoptValues, applyField } from "../schema/own-values.js";
import type { Audience } from "../schema/synchronisable.js";
import { bind, type Synchronisable } from "../schema/synchronisable.js";
import { checkPriority } from "../server/budget/priorities.js";
import type { Peer } from "../server/peer.js";
import type { SavedParts } from "../server/saving/parts.js";
import type { ServerObject } from "../server/state/server-object.js";
import type { View } from "../server/visibility/interest.js";
import { needsMigration } from "./format/migrations.js";
import { ValueReader } from "./format/read-value.js";
import type { Stored, StoredObject } from "./format/records.js";
import { reshape, type Shape } from "./format/shapes.js";
import { heirOf } from "./heir.js";
import type { ObjectRows } from "./object-rows.js";
import type { PeerRows } from "./peer-rows.js";
import { type SavedClass, type SavedField, savedClassOf, typeInWords } from "./saved-class.js";

/** An error lists no more than so many causes. */
const MOST_CAUSES = 20;

/** How the stored fields of one class go into its instances. */
interface Plan {
  saved: SavedClass;
  /** The stored names that the code has no use for, and the fields whose type has changed. */
  unknown: Set<string>;
  retyped: Set<SavedField>;
  /** By stored name, for those without a type: what they started as. */
  shapes: Map<string, Shape>;
}

interface Loaded {
  stored: StoredObject;
  plan: Plan;
  /** Stands in for its place in the world, until it is spawned. */
  binding: Binding;
  /** Whether its row would be written differently now. */
  differs: boolean;
}

/** Makes the instances of a save. Until `install`, the world is not touched. */
export class Loader {
  private readonly reader = new ValueReader((id) => this.loaded.get(id)?.binding.instance);
  private readonly loaded = new Map<number, Loaded>();
  private readonly unmade = new Set<number>();
  /** By what they are about, so that ten thousand objects make one line. */
  private readonly causes = new Map<string, string>();
  private readonly plans = new Map<string, Plan | undefined>();
  private readonly applier = Object.assign(new Applier(targetOf), { borrowed: "replace", thorough: true } as const);
  private readonly strict = new Capture(LOCAL_REFERENCES);

  /** Throws `needs-migration`, with everything that does not fit. */
  constructor(
    private readonly parts: SavedParts,
    private readonly key: string,
    private readonly stored: Stored,
    /** By ID: instances to fill, in place of new ones. */
    private readonly instances?: ReadonlyMap<number, Synchronisable>,
  ) {
    for (const object of stored.objects) this.construct(object);
    for (const loaded of this.loaded.values()) this.fill(loaded);
    for (const [plan, present] of this.presentFields()) this.checkRenames(plan, present);
    for (const peer of stored.peers)
      this.attempt(`Peer ${peer.id}`, "a peer", () =>
        this.reader.value([peer.auth, peer.view, Object.values(peer.data)]),
      );
    const causes = [...this.causes.values()];
    if (causes.length > MOST_CAUSES) causes.splice(MOST_CAUSES, Infinity, `and ${causes.length - MOST_CAUSES} more`);
    if (causes.length > 0) throw needsMigration(key, causes);
  }

  /** Spawns the objects under their own IDs, and brings back the peers. */
  install(
    objectRows: Pick<ObjectRows, "assumeStored" | "kept">,
    peerRows: Pick<PeerRows, "restore">,
    resumeMs: number,
  ): void {
    const { objects, families, problems, peers, time } = this.parts;
    const { progress } = this.stored;
    // Objects that are not saved have been given IDs that are taken.
    objects.lastID = Math.max(objects.lastID, progress.lastObjectID);
    for (const object of [...objects.population.byID.values()]) objects.renumber(object);
    const { lastID } = objects;
    const restored = new Map(
      this.stored.peers.map((stored) => [stored.id, peerRows.restore(stored, resumeMs, this.reader)]),
    );
    for (const loaded of this.loaded.values()) this.spawn(loaded, restored, objectRows);
    for (const { stored } of this.loaded.values()) {
      const object = objects.get(stored.id) as ServerObject;
      if (stored.parent) families.setParent(object, objects.get(stored.parent) as ServerObject);
      // A mode may have it captured at once, so all that it refers to must be there.
      if (stored.mode) objects.setMode(object, stored.mode);
    }
    objects.lastID = lastID;
    peers.lastID = progress.lastPeerID;
    time.tickNumber = progress.tick;
    for (const { id, view } of this.stored.peers) {
      try {
        (restored.get(id) as Peer).view = (this.reader.value(view) ?? null) as View | null;
      } catch {
        // It followed an object that was not saved, or the game has no views any more.
      }
    }
    objectRows.assumeStored((object) => (this.loaded.get(object.id) as Loaded).differs);
    for (const plan of new Set(this.plans.values())) {
      if (!plan?.unknown.size) continue;
      const names = Array.from(plan.unknown, (name) => `${plan.saved.schema.name}.${name}`).join(", ");
      const message = `The save ${JSON.stringify(this.key)} has ${names}, which this code lacks. It is kept as it is, until a migration deletes it`;
      problems.report(new SyncError("unknown-saved-field", message));
    }
  }

  private planFor(className: string): Plan | undefined {
    const { registry, saving } = this.parts;
    if (this.plans.has(className)) return this.plans.get(className);
    const schema = heirOf(
      className,
      registry.schemas,
      ({ name }) => saving.was.get(name),
      (name) => Object.hasOwn(this.stored.head.types, name),
    );
    const saved = schema && savedClassOf(schema);
    const types = this.stored.head.types[className] ?? {};
    const retyped = saved?.fields.filter(
      (field) => ![field.name, ...field.was].some((each) => types[each] === typeInWords(field)),
    );
    const untyped = Object.entries(types).filter(([, words]) => words.startsWith("any "));
    const shapes = new Map(untyped.map(([name, words]) => [name, JSON.parse(words.slice(4))]));
    const plan = saved && { saved, unknown: new Set<string>(), retyped: new Set(retyped), shapes };
    this.plans.set(className, plan);
    return plan;
  }

  private construct(stored: StoredObject): void {
    const plan = this.planFor(stored.class);
    if (!plan) {
      this.unmade.add(stored.id);
      this.causes.set(
        stored.class,
        `The class ${stored.class} is not in "classes". Name it in "was" if it has been renamed`,
      );
      return;
    }
    const { schema, fields } = plan.saved;
    this.attempt(`A new ${schema.name}`, schema.name, () => {
      const instance = this.instances?.get(stored.id) ?? new schema.Class();
      const binding = { instance, schema, holders: null, alive: false, ref: new Ref(stored.id, instance) } as Binding;
      adoptValues(binding, fields as unknown as Field[]);
      bind(instance, binding);
      this.loaded.set(stored.id, { stored, plan, binding, differs: stored.class !== schema.name });
    });
  }

  private fill(loaded: Loaded): void {
    const { stored, plan, binding } = loaded;
    const instance = binding.instance as unknown as Members;
    const setters: [SavedField, Snapshot][] = [];
    let found = 0;
    for (const field of plan.saved.fields) {
      const name = storedName(field, stored, plan.saved);
      loaded.differs ||= name !== field.name;
      if (name === undefined) continue;
      found++;
      try {
        const json = stored.fields[name];
        const retyped = plan.retyped.has(field);
        this.reader.retyped = retyped;
        const snapshot =
          retyped && field.codec.refers === "maybe"
            ? this.reshaped(field, json, plan.shapes.get(name) ?? null, instance[field.name])
            : this.reader.snapshot(field.exact, json, isObject(json) ? instance[field.name] : undefined);
        if (field.hasSetter) setters.push([field, snapshot]);
        if (isObject(snapshot)) applyField(binding, field as unknown as Field, snapshot, this.applier);
        else this.applier.assign(instance, field.name, snapshot);
        if (retyped) this.checkRange(loaded, field);
      } catch (problem) {
        this.note(`${field.label} of object ${stored.id}`, field.label, problem);
      }
    }
    // A setter may depend on one that came after it.
    for (const [field, snapshot] of setters.length > 1 ? [...setters, ...setters] : []) {
      this.attempt(`${field.label} of object ${stored.id}`, field.label, () => {
        if (!this.applier.matches(snapshot, instance[field.name]))
          applyField(binding, field as unknown as Field, snapshot, this.applier);
      });
    }
    const names = Object.keys(stored.fields);
    for (const name of names.length > found ? names : []) {
      const isKnown =
        plan.saved.unsaved.has(name) ||
        plan.saved.fields.some((field) => field.name === name || field.was.includes(name));
      if (isKnown) loaded.differs ||= !plan.saved.fields.some((field) => field.name === name);
      else plan.unknown.add(name);
    }
    this.checkPlacement(stored);
  }

  private reshaped({ exact }: SavedField, json: unknown, before: Shape, fresh: unknown): Snapshot {
    const value = this.reader.value(json);
    reshape(value, before, fresh);
    return unlinked(this.strict.run(exact, value));
  }

  /** A value that its own type did not hold was saved all the same. One that only the new type does not hold needs a decision. */
  private checkRange(loaded: Loaded, field: SavedField): void {
    loaded.differs = true;
    this.strict.run(field.codec, (loaded.binding.instance as unknown as Members)[field.name], undefined, field);
    if (this.strict.repair?.code === "out-of-range")
      throw new Unfit("out-of-range", `is outside ${wordsFor(field.codec.description)}`);
  }

  private checkPlacement({ id, parent, audience, owner, mode, priority }: StoredObject): void {
    if ((parent ?? audience ?? owner ?? mode ?? priority) === undefined) return;
    this.attempt(`Object ${id}`, "placement", () => {
      if (mode !== undefined) checkDirection("Its mode", mode);
      if (priority !== undefined) checkPriority(priority);
      if (isObject(owner) && "identity" in owner) this.parts.identities.titleOf(owner);
      if (!this.audienceOf(audience))
        throw new Unfit("bad-option", `has the audience ${JSON.stringify(audience)}, which is not in "audiences"`);
      for (let above = parent, depth = 1; above !== undefined; above = this.loaded.get(above)?.stored.parent, depth++) {
        // One that could not be made has a cause of its own.
        if (this.unmade.has(above)) break;
        if (depth > MAX_NESTING || !this.loaded.has(above))
          throw new Unfit("bad-option", `is inside object ${above}, which is missing or inside itself`);
      }
    });
  }

  private audienceOf(audience: StoredObject["audience"]): Audience | undefined {
    if (!isObject(audience)) return audience === undefined ? "everyone" : audience === "owner" ? audience : undefined;
    return "group" in audience ? group(audience.group) : this.parts.saving.audiences.get(audience.named);
  }

  /** For the classes that have stored fields which the code lacks: the fields that some stored object has. */
  private presentFields(): Map<Plan, Set<SavedField>> {
    const present = new Map<Plan, Set<SavedField>>();
    for (const { plan, stored } of this.loaded.values()) {
      if (plan.unknown.size === 0) continue;
      if (!present.has(plan)) present.set(plan, new Set());
      for (const field of plan.saved.fields)
        if (storedName(field, stored, plan.saved) !== undefined) present.get(plan)?.add(field);
    }
    return present;
  }

  private checkRenames({ saved, unknown }: Plan, present: Set<SavedField>): void {
    const added = saved.fields.filter((field) => !present.has(field)).map(({ name }) => name);
    if (added.length === 0) return;
    const advice = 'If that is a rename, give the field a "was". If not, delete the old one in a migration';
    this.causes.set(
      `${saved.schema.name} fields`,
      `${saved.schema.name} has lost ${[...unknown].join(", ")} and gained ${added.join(", ")}. ${advice}`,
    );
  }

  private spawn({ stored, plan, binding }: Loaded, peers: Map<number, Peer>, { kept }: Pick<ObjectRows, "kept">): void {
    const { objects, identities, priorities, clientSpawns } = this.parts;
    const { id, owner, parent = 0, priority, onOwnerLeave, spawnedFor = 0, madeBy } = stored;
    const title = identities.titleOf(isObject(owner) && "peer" in owner ? (peers.get(owner.peer) ?? null) : owner);
    objects.lastID = id - 1;
    const object = objects.spawn(
      binding.instance,
      { audience: this.audienceOf(stored.audience), onOwnerLeave },
      title,
      objects.get(parent),
    );
    object.spawnedFor = peers.get(spawnedFor) ?? null;
    if (priority) priorities.setPriority(object, priority);
    if (stored.asleep) objects.setAsleep(object, true);
    if (madeBy !== undefined) clientSpawns.noteMaker(object, madeBy);
    if (plan.unknown.size === 0) return;
    const unknown = Object.entries(stored.fields).filter(([name]) => plan.unknown.has(name));
    kept.set(object, JSON.stringify(Object.fromEntries(unknown)).slice(1, -1));
  }

  private attempt(what: string, topic: string, run: () => unknown): void {
    try {
      run();
    } catch (problem) {
      this.note(what, topic, problem);
    }
  }

  private note(what: string, topic: string, problem: unknown): void {
    if (!this.causes.has(topic))
      this.causes.set(
        topic,
        problem instanceof Unfit ? `${what} ${problem.problem}` : `${what} cannot be loaded: ${explain(problem)}`,
      );
  }
}

function storedName(field: SavedField, { fields }: StoredObject, { renamed }: SavedClass): string | undefined {
  const nameOf = ({ name, was }: SavedField): string | undefined =>
    Object.hasOwn(fields, name) ? name : was.find((each) => Object.hasOwn(fields, each));
  const name = nameOf(field);
  // A new field may have been given the name that another had when this was stored.
  return name === field.name && renamed.some((other) => other !== field && nameOf(other) === name) ? undefined : name;
}
