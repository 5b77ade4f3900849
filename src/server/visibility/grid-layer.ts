import { GridCell } from "./grid-cell.js";

/** Cell numbers stop here, where adding one still makes a difference. */
const FURTHEST = 2 ** 50;

function hashOf(x: number, y: number, z: number): number {
  return (Math.imul(x, 0x2c1b3c6d) ^ Math.imul(y, 0x297a2d39) ^ Math.imul(z, 0x1b873593)) & 0x3fffffff;
}

/** The cells in one view's reach, which hold until that range or the layer's `version` changes. */
export interface CellMemo {
  range: number[];
  cells: GridCell[];
  version: number;
}

/** The cells of one size. They are hashed: only those with something in them exist, so the world needs no bounds. */
export class GridLayer {
  readonly cells = new Map<number, GridCell>();
  /** Counts the cells that have been made. One that has gone is empty, and does no harm in a list. */
  private version = 0;
  /** The first and the last cell number along each axis. */
  private readonly range = new Float64Array(6);
  private searches = 0;

  constructor(
    readonly side: number,
    private readonly axes: number,
  ) {}

  hashAt(point: Float64Array): number {
    return hashOf(this.cellAt(point[0]), this.cellAt(point[1]), point[2] === 0 ? 0 : this.cellAt(point[2]));
  }

  /** Call it to add an object to the result. */
  open(hash: number): GridCell {
    let cell = this.cells.get(hash);
    if (cell) return cell;
    cell = new GridCell(hash, this.cells);
    this.cells.set(hash, cell);
    this.version++;
    return cell;
  }

  cellsAround(centre: Float64Array, reach: Float64Array, slack: number, memo?: CellMemo): GridCell[] {
    const { range } = this;
    let same = memo?.version === this.version;
    for (let axis = 0; axis < this.axes; axis++) {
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

  private cellAt(coordinate: number): number {
    const cell = Math.floor(coordinate / this.side);
    return Math.abs(cell) < FURTHEST ? cell : Math.sign(cell) * FURTHEST;
  }
}
