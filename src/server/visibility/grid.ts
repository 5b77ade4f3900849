import { checkKeys, checkOption, SyncError } from "../../errors.js";
import { bindingOf } from "../../schema/binding.js";
import type { Members } from "../../schema/field.js";
import { type Class, nameOf, type Synchronisable } from "../../schema/synchronisable.js";
import { grown } from "../../util/arrays.js";
import { access, generate } from "../../util/generate.js";
import type { ServerObject } from "../state/server-object.js";
import { Finds } from "./finds.js";
import { type GridCell, POINT } from "./grid-cell.js";
import { type CellMemo, GridLayer } from "./grid-layer.js";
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
  /** Classes that have no position. One is seen with its parent, or without one, by its owner alone. */
  contained?: Class<object>[];
  /** The path to an object's radius. It is then in view when any of it is. An object without one is a point. */
  extent?: string;
}

/** Puts an object's coordinates in `into`, and after them its extent. A coordinate that is no number becomes NaN. */
type Locate = (instance: object, into: Float64Array) => void;

/** What a grid remembers of a view. */
interface Memo extends CellMemo {
  /** Where it last was, for when the object that it follows has been despawned. */
  centre: number[];
}

function read(instance: unknown, path: string[]): unknown {
  return path.reduce((value, name) => (value as Members | undefined)?.[name], instance);
}

/** Source code that does what `read` does. */
function optionalAccess(path: string[]): string {
  return access(path).replaceAll("][", "]?.[");
}

/** Points are in one layer of cells. An object with an extent is in a layer whose cells are at least as wide as it is. */
class Grid implements InterestIndex {
  private readonly paths: string[][];
  private readonly extentPath: string[] | undefined;
  private readonly points: GridLayer;
  /** By the side of their cells. */
  private readonly wideLayers = new Map<number, GridLayer>();
  private readonly locators = new Map<unknown, Locate>();
  /** By key: the object, its class's locator, its cell, and where its last good position is in that cell. */
  private readonly objects: (Synchronisable | null)[] = [];
  private readonly locates: Locate[] = [];
  private readonly homes: (GridCell | null)[] = [];
  private spots = new Int32Array();
  private extents = new Float64Array();
  private readonly memos = new WeakMap<View, Memo>();
  private readonly area = new GridSearch();
  private readonly point = new Float64Array(4);
  private readonly finds = new Finds();

  constructor(private readonly options: GridOptions) {
    this.paths = [options.x, options.y, options.z].flatMap((path) => (path === undefined ? [] : [path.split(".")]));
    this.extentPath = options.extent?.split(".");
    this.points = new GridLayer(options.cell, this.paths.length);
  }

  places(sample: Synchronisable): boolean {
    if (!this.isPlaced(sample)) return false;
    const missing = this.paths.find((path) => typeof read(sample, path) !== "number");
    if (!missing) return true;
    const problem = `A new ${nameOf(sample)} has no number at "${missing.join(".")}"`;
    throw new SyncError(
      "unplaced-class",
      `${problem}: give it one, or list the class in the grid's "global" or "contained"`,
    );
  }

  checkClasses(samples: Synchronisable[]): void {
    const { extentPath } = this;
    const found = !extentPath || samples.some((sample) => typeof read(sample, extentPath) === "number");
    checkOption(found, `No class has a number at the grid's extent, "${this.options.extent}", in a new instance`);
  }

  isContained(sample: Synchronisable): boolean {
    return !!this.options.contained?.some((Contained) => sample instanceof Contained);
  }

  add(key: number, instance: Synchronisable): void {
    if (key >= this.spots.length) {
      this.spots = grown(this.spots, 2 * key + 64);
      if (this.extentPath) this.extents = grown(this.extents, this.spots.length);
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
    let layer = this.points;
    if (this.extentPath) {
      if (!(point[3] >= 0 && point[3] < Infinity))
        throw new SyncError(
          "bad-position",
          `The ${this.options.extent} of a ${nameOf(instance)} is ${point[3]}, which is no extent. It stays as it last was`,
        );
      this.extents[key] = point[3];
      if (point[3] > 0) layer = this.layerFor(point[3]);
    }
    const hash = layer.hashAt(point);
    const home = this.homes[key];
    const { points } = home?.hash === hash && home.layer === layer.cells ? home : this.enterCell(key, layer, hash);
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
    return home ? this.aim(view).distance(home.points, this.spots[key], this.extents[key] ?? 0) : Infinity;
  }

  explain(key: number, view: View): string {
    const home = this.homes[key];
    return home
      ? this.aim(view).describe(home.points, this.spots[key], this.extents[key] ?? 0)
      : "it has had no finite position";
  }

  search(view: View, found: Found): void {
    const memo = this.memoOf(view);
    const area = this.aim(view, memo);
    // A function of the game's own may search again.
    const finds = found.many ? this.finds : new Finds();
    area.select(this.points.cellsAround(area.centre, area.outer, 0, memo), finds);
    if (this.wideLayers.size > 0)
      for (const layer of this.wideLayers.values())
        area.selectWide(layer.cellsAround(area.centre, area.outer, layer.side / 2), this.extents, finds);
    const { keys, distances, count } = finds;
    if (found.many) found.many(keys, distances, count);
    else for (let i = 0; i < count; i++) found(keys[i], distances[i]);
  }

  /** Goes by where objects are now. It finds any that has moved by less than half a cell since its update. */
  near(view: View, found: (key: number, distance: number) => void): void {
    const { point } = this;
    const area = this.aim(view);
    const slack = this.options.cell / 2;
    let cells = this.points.cellsAround(area.centre, area.inner, slack);
    for (const layer of this.wideLayers.values())
      cells = cells.concat(layer.cellsAround(area.centre, area.inner, slack + layer.side / 2));
    for (const { points, count } of cells) {
      for (let i = 0; i < count; i++) {
        const key = points[i * POINT + 3] | 0;
        this.locates[key](this.objects[key] as Synchronisable, point);
        const distance = area.distance(point, 0, point[3]);
        if (distance <= 1) found(key, distance);
      }
    }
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
      const followed = stays ? follow : this.outermost(follow);
      if (!stays) this.locatorOf(followed)(followed, centre);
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

  private layerFor(extent: number): GridLayer {
    const { cell } = this.options;
    const side = cell * 2 ** Math.max(0, Math.ceil(Math.log2((2 * extent) / cell)));
    if (!this.wideLayers.has(side)) this.wideLayers.set(side, new GridLayer(side, this.paths.length));
    return this.wideLayers.get(side) as GridLayer;
  }

  private enterCell(key: number, layer: GridLayer, hash: number): GridCell {
    this.leaveCell(key);
    const cell = layer.open(hash);
    this.homes[key] = cell;
    this.spots[key] = cell.add(key);
    return cell;
  }

  private leaveCell(key: number): void {
    const cell = this.homes[key];
    if (!cell) return;
    this.homes[key] = null;
    this.spots[cell.remove(this.spots[key])] = this.spots[key];
  }

  /** A child's coordinates are its parent's business, so a view of it is a view of what it is in. */
  private outermost(follow: Synchronisable): Synchronisable {
    let outermost = follow;
    for (let above = (bindingOf(follow) as ServerObject | undefined)?.parent; above; above = above.parent)
      if (this.isPlaced(above.instance)) outermost = above.instance;
    return outermost;
  }

  private isPlaced(instance: Synchronisable): boolean {
    return !this.isContained(instance) && !this.options.global?.some((Global) => instance instanceof Global);
  }

  /** One for each class, so that its property reads stay monomorphic. */
  private locatorOf(instance: object): Locate {
    let locate = this.locators.get(instance.constructor);
    if (!locate) {
      const { paths } = this;
      const lines = paths.map((path, axis) => {
        return `{ const value = ${optionalAccess(path)}; if (typeof value === "number") into[${axis}] = value; else into[${axis}] = NaN; }`;
      });
      const { extentPath } = this;
      if (extentPath)
        lines.push(
          `{ const value = ${optionalAccess(extentPath)}; if (typeof value === "number") into[3] = value; else into[3] = value == null ? 0 : NaN; }`,
        );
      const plain: Locate = (located, into) => {
        const extent = (extentPath && read(located, extentPath)) ?? 0;
        into[2] = 0;
        into[3] = typeof extent === "number" ? extent : NaN;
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
  checkKeys("grid", options, ["x", "y", "z", "cell", "global", "contained", "extent"]);
  const { x, y, z = "", cell, global = [], contained = [], extent = "" } = options;
  checkOption(
    [x, y, z].every((path) => typeof path === "string"),
    'grid needs paths for x and y, such as x: "position.x"',
  );
  checkOption(cell > 0 && Number.isFinite(cell), "grid needs a cell size above 0");
  checkOption(typeof extent === "string", 'The extent of a grid is a path, such as "size"');
  for (const [name, list] of Object.entries({ global, contained }))
    checkOption(
      Array.isArray(list) && list.every((Class) => typeof Class === "function"),
      `The ${name} of a grid is a list of classes`,
    );
  return () => new Grid(options);
}
