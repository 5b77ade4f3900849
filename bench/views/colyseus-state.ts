import { type StateView, schema, t } from "@colyseus/schema";
import { POSITION_MAX, type Scene } from "../scene/scene.js";
import { CELL, HALF_WIDTH } from "./view.js";

const position = { min: 0, max: POSITION_MAX, bits: 16 } as const;
const Mover = schema({
  x: t.quantized(position),
  y: t.quantized(position),
  angle: t.angle({ bits: 8 }),
  hp: t.uint8(),
  team: t.uint8(),
  score: t.uint16(),
  alive: t.boolean(),
  name: t.string(),
});
export const State = schema({ units: t.array(Mover).view() });

export interface Viewer {
  mover: number;
  view: StateView;
  /** The indexes of the objects in `view`. */
  seen: number[];
}

const SIDE = Math.floor(POSITION_MAX / CELL) + 1;
const cellAt = (coordinate: number): number => Math.max(0, Math.min(SIDE - 1, Math.floor(coordinate / CELL)));

/**
 * The scene as Colyseus state, and the grid that Colyseus leaves to the game: a counting sort into typed arrays, which
 * knows the map's bounds, and touches a `StateView` only for what enters or leaves.
 */
export class ViewedState {
  readonly state = new State();
  readonly objects: InstanceType<typeof Mover>[];
  /** Where each cell starts in `order`, `xs` and `ys`. */
  private readonly starts = new Int32Array(SIDE * SIDE + 1);
  private readonly order: Int32Array;
  private readonly xs: Float64Array;
  private readonly ys: Float64Array;
  /** By object: `mark` if the present viewer had it, and one more once it is found again. */
  private readonly marks: Float64Array;
  private mark = 0;
  private spare: number[] = [];

  constructor(private readonly scene: Scene) {
    const { length } = scene.units;
    this.objects = scene.units.map((unit) => Object.assign(new Mover(), unit));
    for (const object of this.objects) this.state.units.push(object);
    this.order = new Int32Array(length);
    this.xs = new Float64Array(length);
    this.ys = new Float64Array(length);
    this.marks = new Float64Array(length);
  }

  updateViews(viewers: Iterable<Viewer>): void {
    this.sort();
    for (const viewer of viewers) this.updateView(viewer);
  }

  private sort(): void {
    const { starts, order, xs, ys } = this;
    const { units } = this.scene;
    starts.fill(0);
    for (const { x, y } of units) starts[cellAt(y) * SIDE + cellAt(x)]++;
    for (let cell = 1; cell < starts.length; cell++) starts[cell] += starts[cell - 1];
    for (let index = 0; index < units.length; index++) {
      const { x, y } = units[index];
      const at = --starts[cellAt(y) * SIDE + cellAt(x)];
      order[at] = index;
      xs[at] = x;
      ys[at] = y;
    }
  }

  private updateView(viewer: Viewer): void {
    const { starts, order, xs, ys, marks, objects, spare: found } = this;
    const { view, seen } = viewer;
    const { x, y } = this.scene.units[viewer.mover];
    this.mark += 2;
    const { mark } = this;
    for (const index of seen) marks[index] = mark;
    let count = 0;
    for (let row = cellAt(y - HALF_WIDTH); row <= cellAt(y + HALF_WIDTH); row++) {
      const end = starts[row * SIDE + cellAt(x + HALF_WIDTH) + 1];
      for (let at = starts[row * SIDE + cellAt(x - HALF_WIDTH)]; at < end; at++) {
        if (Math.abs(xs[at] - x) > HALF_WIDTH || Math.abs(ys[at] - y) > HALF_WIDTH) continue;
        const index = order[at];
        if (marks[index] !== mark) view.add(objects[index]);
        marks[index] = mark + 1;
        found[count++] = index;
      }
    }
    for (const index of seen) if (marks[index] === mark) view.remove(objects[index]);
    found.length = count;
    viewer.seen = found;
    this.spare = seen;
  }
}
