import { Holder, isInSample, isShared, noteValue, owners } from "./holders.js";
import { type Composite, isObject, Ref, type Snapshot } from "./snapshot.js";

export type Members = Record<string, unknown>;

/** Holds the values that are in no field: a message's, or a copy for the game to look at. */
const NO_FIELD = /* @__PURE__ */ new Holder(null, "");

/** How a value that is not the field's own is treated, when it may be right already. */
export type Borrowed =
  /** It is replaced, so that the game can edit what it finds in the field. */
  | "replace"
  /** It stays if it has exactly the snapshot's content. */
  | "compare"
  /** It also stays if the snapshot has just been captured from it, though that may have rounded it. */
  | "trust";

/** Turns snapshots into the game's values. It edits in place what is the field's own, and replaces the rest. */
export class Applier {
  /** Whether to look inside parts that were applied before: their references, or the game, may have changed them. */
  thorough = false;
  borrowed: Borrowed = "compare";
  /** Set whenever something had to be written. */
  changed = false;
  /** Counts the values looked at. */
  work = 0;
  holder = NO_FIELD;
  /** Told of each instance that another takes the place of. */
  onReplace: ((value: object) => void) | undefined;
  /** The game may have put one instance in two places, and it can take only one value. */
  private readonly taken = new Set<object>();
  private links = false;

  constructor(private readonly resolve: (ref: Ref) => object | null) {}

  /** A value of its own for the game. `current` is an earlier one, to be reused. */
  copy(snapshot: Snapshot, current?: unknown): unknown {
    this.holder = NO_FIELD;
    return this.apply(snapshot, current);
  }

  /** Gives a field the value of a snapshot. Returns whether that changed anything. */
  applyField(object: object, name: string, snapshot: Snapshot, holder = NO_FIELD, hasSetter = false): boolean {
    this.holder = holder;
    this.changed = false;
    try {
      const current = (object as Members)[name];
      const kept = this.applyMember(object as Members, name, snapshot, current);
      // A setter hears of changes made in place too.
      if (kept && hasSetter && this.changed) (object as Members)[name] = current;
    } finally {
      if (this.taken.size > 0) this.taken.clear();
    }
    return this.changed;
  }

  /** Returns whether the property has kept its value, though that may have been edited. */
  applyMember(parent: Members, name: string, snapshot: Snapshot, current: unknown): boolean {
    const { changed } = this;
    this.changed = false;
    const value = this.apply(snapshot, current, parent, name);
    const kept =
      (Object.is(value, current) && (value !== undefined || name in parent)) ||
      // A getter may hand out copies of what it was given.
      (!this.changed && isObject(current) && !!descriptorOf(parent, name)?.set && this.matches(snapshot, current));
    if (!kept && !Reflect.set(parent, name, value)) defineField(parent, name, value);
    this.changed ||= changed || !kept;
    return kept;
  }

  /** `applyMember` for a scalar that differs. An assignment is several times faster than `Reflect.set`. */
  assign(parent: Members, name: string, value: Snapshot): void {
    this.changed = true;
    try {
      parent[name] = value;
    } catch (problem) {
      if (descriptorOf(parent, name)?.set) throw problem;
      defineField(parent, name, value);
    }
  }

  /** `current` is what is there now. Items are known by their snapshots alone, as they move about. */
  apply(snapshot: Snapshot, current?: unknown, parent?: object, name?: string): unknown {
    this.work++;
    if (typeof snapshot !== "object" || snapshot === null) return snapshot;
    if (snapshot instanceof Ref) return this.resolve(snapshot);
    const { live, type, instance } = snapshot;
    if (live && !this.thorough && (current === undefined || current === live)) return live;
    const present = isObject(current) ? current : instance;
    let target: object | undefined;
    if (present && this.mayEdit(present, snapshot, parent, name as string)) target = present;
    else if (instance && instance !== present && this.isOwn(instance, snapshot) && this.take(instance, true))
      target = instance;
    else if (present && this.mayKeep(present, snapshot)) return present;
    const { borrowed } = this;
    if (!target) {
      target = type.make(snapshot, present, this);
      if (this.holder !== NO_FIELD) owners.set(target, this.holder);
      this.changed = true;
      // What its constructor put in it is nothing that the game has chosen for this field.
      if (!instance) this.borrowed = "replace";
    }
    snapshot.live = target;
    try {
      type.fill(snapshot, target, this);
    } finally {
      this.borrowed = borrowed;
    }
    if (present && present !== target) this.onReplace?.(present);
    return target;
  }

  /** Whether a value has exactly a snapshot's content. */
  matches(snapshot: Snapshot, value: unknown): boolean {
    this.work++;
    if (typeof snapshot !== "object" || snapshot === null) return Object.is(snapshot, value);
    if (snapshot instanceof Ref) return this.resolve(snapshot) === value;
    const { type } = snapshot;
    if (!isObject(value) || !type.fits(value, snapshot) || !type.matches(snapshot, value, this)) return false;
    if (this.links) {
      snapshot.live = value;
      if (this.holder !== NO_FIELD) noteValue(value, this.holder, false);
    }
    return true;
  }

  /** A reference that reads null leaves no entry in a set or map. */
  leavesGap(key: Snapshot): boolean {
    return key instanceof Ref && this.resolve(key) === null;
  }

  private mayEdit(value: object, snapshot: Composite, parent: object | undefined, name: string): boolean {
    const known = value === snapshot.instance;
    if (this.isOwn(value, snapshot) && (known || !snapshot.instance) && this.take(value, known)) return true;
    const descriptor = parent && descriptorOf(parent, name);
    if (!descriptor || descriptor.writable || descriptor.set) return false;
    // A read-only property cannot be replaced, which is as good as saying that its value is its own.
    if (isInSample(value) || isFrozen(value) || !snapshot.type.fits(value, snapshot)) return false;
    if (this.holder !== NO_FIELD) owners.set(value, this.holder);
    return true;
  }

  /** The instances that snapshots are tied to are all different, unless the game has been at them. */
  private take(value: object, known: boolean): boolean {
    return (known && !this.thorough) || this.holder === NO_FIELD || this.taken.size < this.taken.add(value).size;
  }

  private isOwn(value: object, snapshot: Composite): boolean {
    const { holder } = this;
    const own = holder === NO_FIELD ? !isShared(value) : owners.get(value) === holder;
    return own && !isFrozen(value) && snapshot.type.fits(value, snapshot);
  }

  private mayKeep(value: object, snapshot: Composite): boolean {
    if (this.borrowed === "trust" && value === snapshot.live && !this.taken.has(value)) return true;
    if (this.borrowed === "replace" || !this.matches(snapshot, value)) return false;
    // Once more, to tie the snapshot's parts to the value's now that all of them are known to agree.
    this.links = true;
    try {
      return this.matches(snapshot, value);
    } finally {
      this.links = false;
    }
  }
}

/** A frozen map or date could be edited, but is meant as a constant. */
export function isFrozen(value: object): boolean {
  return !Object.isExtensible(value) && Object.isFrozen(value);
}

export function defineField(object: object, name: string, value: unknown): void {
  Object.defineProperty(object, name, { value, writable: true, enumerable: true, configurable: true });
}

export function descriptorOf(object: object | null, name: string): PropertyDescriptor | undefined {
  if (!object) return undefined;
  return Object.getOwnPropertyDescriptor(object, name) ?? descriptorOf(Object.getPrototypeOf(object), name);
}

/** An empty instance of a value's class, so that a subclass which the constructor chose stays when it is replaced. */
export function anotherLike(value: object): object {
  try {
    return new (value.constructor as new () => object)();
  } catch {
    // Its constructor needs arguments. The members that travel are about to be set.
    return Object.create(Object.getPrototypeOf(value));
  }
}
