import {
  BYTES,
  type Composite,
  DATE,
  isPlainObject,
  LIST,
  MAP,
  RECORD,
  Ref,
  SET,
  type Snapshot,
  STRUCT,
  sameBytes,
} from "./snapshot.js";

type Members = Record<string, unknown>;

function fits({ shape, bytes }: Composite, value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  if (shape === BYTES) return value instanceof Uint8Array && value.length === bytes?.length;
  if (shape === SET) return value instanceof Set;
  if (shape === MAP) return value instanceof Map;
  if (shape === DATE) return value instanceof Date;
  if (shape === LIST) return Array.isArray(value) && Object.isExtensible(value);
  return shape === RECORD ? isPlainObject(value) && Object.isExtensible(value) : !Object.isFrozen(value);
}

function blank({ shape, bytes, make }: Composite): object {
  if (shape === LIST) return [];
  if (shape === SET) return new Set();
  if (shape === MAP) return new Map();
  if (shape === BYTES) return new Uint8Array(bytes?.length ?? 0);
  return shape === DATE ? new Date(0) : (make?.() ?? {});
}

/** Turns snapshots into the game's values, in place wherever the value that is there can take them. */
export class Presenter {
  /** Whether to look inside parts that were shown before: their references, or the game, may have changed them. */
  thorough = false;
  /** Set whenever something had to be written. */
  changed = false;
  /** Counts the values looked at. */
  work = 0;

  constructor(private readonly resolve: (ref: Ref) => object | null) {}

  show(snapshot: Snapshot, current?: unknown): unknown {
    this.work++;
    if (typeof snapshot !== "object" || snapshot === null) return snapshot;
    if (snapshot instanceof Ref) return this.resolve(snapshot);
    if (snapshot.shown && !this.thorough && (current === undefined || current === snapshot.live)) return snapshot.live;
    const live = fits(snapshot, current) ? current : fits(snapshot, snapshot.live) ? snapshot.live : blank(snapshot);
    snapshot.live = live;
    snapshot.shown = true;
    this.fill(snapshot, live);
    return live;
  }

  private fill(snapshot: Composite, live: object): void {
    const { shape, items, bytes } = snapshot;
    if (shape === STRUCT) {
      this.fillStruct(snapshot, live as Members);
    } else if (shape === LIST) {
      this.fillList(items, live as unknown[]);
    } else if (bytes) {
      this.work += bytes.length >>> 4;
      this.changed ||= !sameBytes(bytes, live as Uint8Array);
      (live as Uint8Array).set(bytes);
    } else if (shape === DATE) {
      this.changed ||= !Object.is((live as Date).getTime(), items[0]);
      (live as Date).setTime(items[0] as number);
    } else {
      this.fillKeyed(snapshot, shape === RECORD ? asMap(live as Members) : (live as Keyed));
    }
  }

  private fillStruct({ items, keys }: Composite, live: Members): void {
    for (let i = 0; i < items.length; i++) {
      const name = keys?.[i] as string;
      const current = live[name];
      const value = this.show(items[i], current);
      if (Object.is(value, current) && (value !== undefined || name in live)) continue;
      live[name] = value;
      this.changed = true;
    }
  }

  private fillList(items: Snapshot[], live: unknown[]): void {
    this.changed ||= live.length !== items.length;
    if (live.length > items.length) live.length = items.length;
    for (let i = 0; i < items.length; i++) {
      const value = this.show(items[i]);
      if (i < live.length && Object.is(live[i], value)) continue;
      live[i] = value;
      this.changed = true;
    }
  }

  /** Keeps the entries that are already in order, deletes the others, and appends what is then missing. */
  private fillKeyed({ shape, items, keys }: Composite, live: Keyed): void {
    const wanted = keys ?? items;
    const present = live.keys();
    let next = present.next();
    const dropNext = (): void => {
      live.delete(next.value);
      this.changed = true;
      next = present.next();
    };
    for (let i = 0; i < wanted.length; i++) {
      const key = this.show(wanted[i]);
      if (key === null && wanted[i] instanceof Ref) continue;
      while (!next.done && !Object.is(next.value, key)) dropNext();
      const missing = next.done;
      if (!missing) next = present.next();
      const value = shape === SET ? key : this.show(items[i]);
      if (shape === SET ? !missing : !missing && Object.is(live.get(key), value)) continue;
      if (shape === SET) live.add?.(key);
      else live.set(key, value);
      this.changed = true;
    }
    while (!next.done) dropNext();
  }
}

interface Keyed {
  keys(): Iterator<unknown>;
  get(key: unknown): unknown;
  set(key: unknown, value: unknown): void;
  add?(key: unknown): void;
  delete(key: unknown): void;
}

export function defineField(object: object, name: string, value: unknown): void {
  Object.defineProperty(object, name, { value, writable: true, enumerable: true, configurable: true });
}

function asMap(record: Members): Keyed {
  return {
    keys: () => Object.keys(record).values(),
    get: (key) => record[key as string],
    // Defined and not assigned, so that a key such as `__proto__` is an ordinary one.
    set: (key, value) => defineField(record, key as string, value),
    delete: (key) => delete record[key as string],
  };
}
