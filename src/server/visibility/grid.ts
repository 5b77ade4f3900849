import { checkKeys, checkOption, SyncError } from "../../errors.js";
import { bindingOf } from "../../schema/binding.js";
import type { Members } from "../../schema/field.js";
import { type Class, nameOf, type Synchronisable } from "../../schema/synchronisable.js";
import { grown } from "../../util/arrays.js";
import { access, generate } from "../../util/generate.js";
import { Finds } from "./finds.js";
import { GridCell, POINT } from "./grid-cell.js";
import { checkViewKeys, GridSearch } from "./grid-search.js";
import type { Found, Interest, InterestIndex, View } from "./interest.js";

export interface GridOptions {
  /** Paths to an object's coordinates, such as `"x"` or `"position.z"`. They need not be synchronised. */
  x: string;
  y: string;
  z?: string;
  /** The side of a cell. About half of a view's radius is good. It changes the speed, never the result. */
  cell: number;
  /** Classes that everyone sees, wherever they are. */
  global?: Class<object>[];
}

/** Puts an object's coordinates in `into`. Anything but a number becomes NaN. */
type Locate = (instance: object, into: Float64Array) => void;

/** What a grid remembers of a view. */
interface Memo {
  /** Where it last was, for when the object that it follows has been despawned. */
  centre: number[];
  /** The cells in its reach, which hold until that range or the grid's `version` changes. */
  range: number[];
  cells: GridCell[];
  version: number;
}

/** Cell numbers stop here, where adding one still makes a difference. */
const FURTHEST = 2 ** 50;

function hashOf(x: number, y: number, z: number): number {
  return (Math.imul(x, 0x2c1b3c6d) ^ Math.imul(y, 0x297a2d39) ^ Math.imul(z, 0x1b873593)) & 0x3fffffff;
}

function read(instance: unknown, path: string[]): unknown {
  return path.reduce((value, name) => (value as Members | undefined)?.[name], instance);
}

/** A hashed grid: only cells with something in them exist, so the world needs no bounds. */
class Grid implements InterestIndex {
  private readonly paths: string[][];
  private readonly cells = new Map<number, GridCell>();
  private readonly locators = new Map<unknown, Locate>();
  /** By key: the object, its class's locator, its cell, and where its last good position is in that cell. */
  private readonly objects: (Synchronisable | null)[] = [];
  private readonly locates: Locate[] = [];
  private readonly homes: (GridCell | null)[] = [];
  private spots = new Int32Array();
  private readonly memos = new WeakMap<View, Memo>();
  /** Counts the cells that have been made. One that has gone is empty, and does no harm in a list. */
  private version = 0;
  /** The first and the last cell number along each axis. */
  private readonly range = new Float64Array(6);
  private readonly area = new GridSearch();
  private readonly point = new Float64Array(3);
  private readonly finds = new Finds();
  private searches = 0;

  constructor(private readonly options: GridOptions) {
    this.paths = [options.x, options.y, options.z].flatMap((path) => (path === undefined ? [] : [path.split(".")]));
  }

  places(sample: Synchronisable): boolean {
    if (this.options.global?.some((Global) => sample instanceof Global)) return false;
    const missing = this.paths.find((path) => typeof read(sample, path) !== "number");
    if (!missing) return true;
    const problem = `A new ${nameOf(sample)} has no number at "${missing.join(".")}"`;
    throw new SyncError("unplaced-class", `${problem}: give it one, or list the class in the grid's "global"`);
  }

  add(key: number, instance: Synchronisable): void {
    if (key >= this.spots.length) {
      this.spots = grown(this.spots, 2 * key + 64);
    }
    // Keys are shared with global objects, and arrays with gaps are slow.
    for (let next = this.objects.length; next <= key; next++) this.objects[next] = this.homes[next] = null;
    const locate = this.locatorOf(instance);
    while (this.locates.length < key) this.locates.push(locate);
    this.locates[key] = locate;
    this.objects[key] = instance;
  }

  remove(key: number): void {
    this.leaveCell(key);
    this.objects[key] = null;
  }

  update(key: number): void {
    const { point } = this;
    const instance = this.objects[key] as Synchronisable;
    this.locates[key](instance, point);
    if (!this.isFinite(point)) throw this.badPosition(`a ${nameOf(instance)}`, point, "It stays where it last was");
    const hash = hashOf(this.cellAt(point[0]), this.cellAt(point[1]), point[2] === 0 ? 0 : this.cellAt(point[2]));
    const home = this.homes[key];
    const { points } = home?.hash === hash ? home : this.enterCell(key, hash);
    const at = this.spots[key];
    points[at] = point[0];
    points[at + 1] = point[1];
    points[at + 2] = point[2];
  }

  check(view: View): void {
    checkViewKeys(view);
    this.aim(view);
  }

  distance(key: number, view: View): number {
    const home = this.homes[key];
    return home ? this.aim(view).distance(home.points, this.spots[key]) : Infinity;
  }

  search(view: View, found: Found): void {
    const memo = this.memoOf(view);
    const area = this.aim(view, memo);
    // A function of the game's own may search again.
    const finds = found.many ? this.finds : new Finds();
    area.select(this.cellsAround(area.outer, 0, memo), finds);
    const { keys, distances, count } = finds;
    if (found.many) found.many(keys, distances, count);
    else for (let i = 0; i < count; i++) found(keys[i], distances[i]);
  }

  /** Goes by where objects are now. It finds any that has moved by less than half a cell since its update. */
  near(view: View, found: (key: number, distance: number) => void): void {
    const { point } = this;
    const area = this.aim(view);
    for (const { points, count } of this.cellsAround(area.inner, this.options.cell / 2)) {
      for (let i = 0; i < count; i++) {
        const key = points[i * POINT + 3] | 0;
        this.locates[key](this.objects[key] as Synchronisable, point);
        const distance = area.distance(point, 0);
        if (distance <= 1) found(key, distance);
      }
    }
  }

  private cellsAround(reach: Float64Array, slack: number, memo?: Memo): GridCell[] {
    const { centre } = this.area;
    const { range } = this;
    let same = memo?.version === this.version;
    for (let axis = 0; axis < this.paths.length; axis++) {
      range[2 * axis] = this.cellAt(centre[axis] - reach[axis] - slack);
      range[2 * axis + 1] = this.cellAt(centre[axis] + reach[axis] + slack);
      same &&= memo?.range[2 * axis] === range[2 * axis] && memo.range[2 * axis + 1] === range[2 * axis + 1];
    }
    if (memo && same) return memo.cells;
    const cells = this.cellsIn(range);
    for (let i = 0; memo && i < range.length; i++) memo.range[i] = range[i];
    if (memo) Object.assign(memo, { cells, version: this.version });
    return cells;
  }

  private cellsIn(range: Float64Array): GridCell[] {
    const [x0, x1, y0, y1, z0, z1] = [range[0], range[1], range[2], range[3], range[4], range[5]];
    if ((x1 - x0 + 1) * (y1 - y0 + 1) * (z1 - z0 + 1) > this.cells.size) return [...this.cells.values()];
    const search = ++this.searches;
    const cells: GridCell[] = [];
    for (let z = z0; z <= z1; z++) {
      for (let y = y0; y <= y1; y++) {
        for (let x = x0; x <= x1; x++) {
          const cell = this.cells.get(hashOf(x, y, z));
          if (cell === undefined || cell.search === search) continue;
          cell.search = search;
          cells.push(cell);
        }
      }
    }
    return cells;
  }

  private memoOf(view: View): Memo {
    let memo = this.memos.get(view);
    if (!memo) {
      memo = { centre: [NaN, NaN, NaN], range: [], cells: [], version: -1 };
      this.memos.set(view, memo);
    }
    return memo;
  }

  private aim(view: View, memo?: Memo): GridSearch {
    const { area } = this;
    const { centre } = area;
    const { follow } = view;
    area.setSize(view);
    if (follow) {
      const last = (memo ?? this.memoOf(view)).centre;
      const stays = !bindingOf(follow)?.alive && !Number.isNaN(last[0]);
      if (!stays) this.locatorOf(follow)(follow, centre);
      if (!stays && this.isFinite(centre)) for (let axis = 0; axis < 3; axis++) last[axis] = centre[axis];
      else if (!Number.isNaN(last[0])) centre.set(last);
    } else {
      centre[0] = view.x ?? NaN;
      centre[1] = view.y ?? NaN;
      centre[2] = this.paths.length === 3 ? (view.z ?? NaN) : 0;
    }
    if (!this.isFinite(centre)) throw this.badPosition("a view", centre, "Give it coordinates, or an object to follow");
    return area;
  }

  private cellAt(coordinate: number): number {
    const cell = Math.floor(coordinate / this.options.cell);
    return Math.abs(cell) < FURTHEST ? cell : Math.sign(cell) * FURTHEST;
  }

  private enterCell(key: number, hash: number): GridCell {
    this.leaveCell(key);
    const cell = this.cells.get(hash) ?? new GridCell(hash);
    if (cell.count === 0) {
      this.cells.set(hash, cell);
      this.version++;
    }
    this.homes[key] = cell;
    this.spots[key] = cell.add(key);
    return cell;
  }

  private leaveCell(key: number): void {
    const cell = this.homes[key];
    if (!cell) return;
    this.homes[key] = null;
    this.spots[cell.remove(this.spots[key])] = this.spots[key];
    if (cell.count === 0) this.cells.delete(cell.hash);
  }

  /** One for each class, so that its property reads stay monomorphic. */
  private locatorOf(instance: object): Locate {
    let locate = this.locators.get(instance.constructor);
    if (!locate) {
      const { paths } = this;
      const lines = paths.map((path, axis) => {
        return `{ const value = ${access(path).replaceAll("][", "]?.[")}; if (typeof value === "number") into[${axis}] = value; else into[${axis}] = NaN; }`;
      });
      const plain: Locate = (located, into) => {
        into[2] = 0;
        paths.forEach((path, axis) => {
          const value = read(located, path);
          into[axis] = typeof value === "number" ? value : NaN;
        });
      };
      locate = generate<Locate>("object, into", `into[2] = 0; ${lines.join("")}//${this.locators.size}`) ?? plain;
      this.locators.set(instance.constructor, locate);
    }
    return locate;
  }

  private isFinite(point: Float64Array): boolean {
    return Number.isFinite(point[0]) && Number.isFinite(point[1]) && Number.isFinite(point[2]);
  }

  private badPosition(what: string, point: Float64Array, advice: string): SyncError {
    const coordinates = this.paths.map((path, axis) => `${path.join(".")} ${point[axis]}`).join(", ");
    return new SyncError("bad-position", `The position of ${what} is not finite (${coordinates}). ${advice}`);
  }
}

/** Lets each peer see the objects around its `view`, in two or three dimensions. */
export function grid(options: GridOptions): Interest {
  checkKeys("grid", options, ["x", "y", "z", "cell", "global"]);
  const { x, y, z = "", cell, global = [] } = options;
  checkOption(
    [x, y, z].every((path) => typeof path === "string"),
    'grid needs paths for x and y, such as x: "position.x"',
  );
  checkOption(cell > 0 && Number.isFinite(cell), "grid needs a cell size above 0");
  checkOption(Array.isArray(global), "The global of a grid is a list of classes");
  return () => new Grid(options);
}
