import type { Synchronisable } from "../../schema/synchronisable.js";

/** An area, as `grid` understands it. An interest of your own can add members by declaration merging. */
export interface View {
  /** The centre is this object's position, or else `x`, `y` and, in three dimensions, `z`. */
  follow?: Synchronisable;
  x?: number;
  y?: number;
  z?: number;
  /** The size is this radius, or else a box of `halfWidth`, `halfHeight` and, if given, `halfDepth`. */
  radius?: number;
  halfWidth?: number;
  halfHeight?: number;
  halfDepth?: number;
  /** How much further out an object leaves than it enters. Default: a tenth of the size. */
  margin?: number;
}

/** Takes one object that a search has found. */
export interface Found {
  (key: number, distance: number): void;
  /** Where it is present, it takes the first `count` of two arrays at once, which is faster. They may be reused afterwards. */
  many?(keys: Int32Array, distances: Float64Array, count: number): void;
}

/**
 * Finds the objects in a view. A key is a small whole number that stands for an object from `add` to `remove`.
 * A distance is 0 to 1 inside the view, above 1 in its margin, where only what is already seen stays, and else Infinity.
 */
export interface InterestIndex {
  /** Asked once for each class, of a new instance: true if views decide who sees it, false if it is global. */
  places(sample: Synchronisable): boolean;
  /** @internal Throws if its options fit none of the classes that it places. */
  checkClasses?(samples: Synchronisable[]): void;
  /** Asked of the classes that it does not place: true if, far from being global, they are seen only inside a parent. */
  isContained?(sample: Synchronisable): boolean;
  /** An object has been spawned or taken out of its parent. Children are not in the index. */
  add(key: number, instance: Synchronisable): void;
  remove(key: number): void;
  /** The object may have moved. Called before every send for each one that is awake, and before its first search. */
  update(key: number): void;
  distance(key: number, view: View): number;
  /** Calls `found` once for each object whose distance is not Infinity. */
  search(view: View, found: Found): void;
  /** Serves `world.near` in place of `search`, where objects may have moved a little since their `update`. */
  near?(view: View, found: (key: number, distance: number) => void): void;
  /** For `world.explain`: where an object lies in relation to a view, in words. */
  explain?(key: number, view: View): string;
  /** Throws if a view makes no sense. */
  check?(view: View): void;
}

/** Makes the index of one world. */
export type Interest = () => InterestIndex;
