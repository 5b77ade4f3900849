import type { Registry } from "./registry.js";
import type { Class, Synchronisable } from "./synchronisable.js";

/** The objects of one class, as they are whenever it is iterated. */
export interface Objects<T> extends Iterable<T> {
  readonly size: number;
}

interface Member {
  readonly instance: Synchronisable;
  readonly alive: boolean;
}

/** Visits what was present when the loop began and still is. */
class Cursor<T> implements Iterator<T> {
  private at = 0;
  /** How far `takeVisited` has come, and whether the loop was left early. */
  private taken = 0;
  private left = false;
  private readonly end: number;
  private readonly objects: T[];
  private readonly members: Member[];
  /** While the index has lost no member since these lists were made, none needs a look. */
  private readonly lossesBefore: number;

  constructor(private readonly index: ClassIndex<T>) {
    this.objects = index.objects;
    this.members = index.members;
    this.end = index.objects.length;
    this.lossesBefore = index.lossesSwept;
  }

  next(): IteratorResult<T> {
    let { at } = this;
    if (this.index.losses !== this.lossesBefore) while (at < this.end && !this.members[at].alive) at++;
    this.at = at + 1;
    // One result literal for both cases lets the compiler keep it off the heap.
    const done = at >= this.end;
    return { done, value: done ? undefined : this.objects[at] } as IteratorResult<T>;
  }

  return(): IteratorResult<T> {
    this.left = true;
    return { done: true, value: undefined };
  }

  /** Gives what the loop has had since the last call, and the item that it had then. Returns whether it goes on. */
  takeVisited(visit: (member: Member) => void): boolean {
    const end = Math.min(this.at, this.end);
    for (let at = Math.max(0, this.taken - 1); at < end; at++) if (this.members[at].alive) visit(this.members[at]);
    this.taken = end;
    return !this.left && this.at <= this.end;
  }
}

export type Loop = Pick<Cursor<unknown>, "takeVisited">;

/** The objects of one class. Those that have gone stay in its lists until they are half of them. */
class ClassIndex<T> implements Objects<T> {
  objects: T[] = [];
  members: Member[] = [];
  size = 0;
  losses = 0;
  lossesSwept = 0;

  constructor(private readonly population: { loops: Loop[] | null }) {}

  [Symbol.iterator](): Iterator<T> {
    const cursor = new Cursor(this);
    this.population.loops?.push(cursor);
    return cursor;
  }

  add(member: Member): void {
    this.members.push(member);
    this.objects.push(member.instance as T);
    this.size++;
  }

  lose(hidden: Member | undefined): void {
    this.losses++;
    if (--this.size * 2 > this.members.length && !hidden) return;
    // New lists, as loops under way keep the old ones.
    this.members = this.members.filter((member) => member.alive && member !== hidden);
    this.objects = this.members.map((member) => member.instance as T);
    this.lossesSwept = this.losses;
  }
}

/** The objects of a world or a client, by ID and by class. A class is indexed from the first time that it is asked for. */
export class Population<M extends Member> {
  readonly byID = new Map<number, M>();
  /** While it is a list, each loop that begins is added to it. */
  loops: Loop[] | null = null;
  private readonly indexes = new Map<Class<object>, ClassIndex<unknown>>();

  constructor(private readonly registry: Registry) {}

  add(id: number, member: M): void {
    this.byID.set(id, member);
    for (const [Class, index] of this.indexes) if (member.instance instanceof Class) index.add(member);
  }

  /** A member that is still `alive` takes a pass over its class, and may be added again. */
  remove(id: number, member: M): void {
    if (!this.byID.delete(id)) return;
    const hidden = member.alive ? member : undefined;
    for (const [Class, index] of this.indexes) if (member.instance instanceof Class) index.lose(hidden);
  }

  all<T extends object>(Class: Class<T>): Objects<T> {
    let index = this.indexes.get(Class);
    if (!index) {
      this.registry.checkRelated(Class);
      index = new ClassIndex(this);
      for (const member of this.byID.values()) if (member.instance instanceof Class) index.add(member);
      this.indexes.set(Class, index);
    }
    return index as Objects<T>;
  }
}
