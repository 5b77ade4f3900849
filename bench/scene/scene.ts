import { seededRandom } from "../harness/random.js";

export const TICK_RATE = 30;
export const POSITION_STEP = 1 / 16;
/** One step short of 4096, so that a position fits Colyseus's 16 bits at exactly our precision. */
export const POSITION_MAX = 4096 - POSITION_STEP;
export const TURN = 2 * Math.PI;

export interface SceneOptions {
  objects: number;
  /** The share of the objects that move, spread evenly among the rest. */
  moving: number;
  /** Every mover picks a new heading and speed each tick, which defeats prediction. */
  erratic?: boolean;
  /** `x`, `y` and `angle` travel exactly. */
  doubles?: boolean;
  /** With `doubles`: Colyseus uses its default `number`, which rounds fractions to single precision. */
  rounded?: boolean;
  /** Objects belong in turn to this many subclasses, each of which adds the field `level`. */
  subclasses?: number;
  asleep?: boolean;
  /** The client is of another version, with one field more, or also with finer positions. */
  page?: "added" | "retyped";
}

/** The synced fields, whichever library holds them. */
export interface Unit {
  x: number;
  y: number;
  angle: number;
  hp: number;
  team: number;
  score: number;
  alive: boolean;
  name: string;
  level?: number;
}

/**
 * The game, on plain objects of its own. Contenders only ever get assignments, so both are handed the same values
 * (Colyseus rounds a quantised field as it is set, and reading that back would steer its movers elsewhere).
 */
export class Scene {
  readonly units: Unit[] = [];
  private readonly random = seededRandom(1);
  private readonly movers: { index: number; speed: number; turnRate: number }[] = [];
  /** Index, x, y and angle of each mover, packed so that the timed loop reads as little of the game as it can. */
  private readonly moves: Float64Array;

  constructor(readonly options: SceneOptions) {
    const { random } = this;
    for (let index = 0; index < options.objects; index++) {
      this.units.push({
        x: random() * POSITION_MAX,
        y: random() * POSITION_MAX,
        angle: random() * TURN,
        hp: 1 + Math.floor(random() * 100),
        team: Math.floor(random() * 4),
        score: Math.floor(random() * 1000),
        alive: random() < 0.9,
        name: `unit${index}`,
        ...(options.subclasses ? { level: Math.floor(random() * 50) } : {}),
      });
      if (this.movers.length < (index + 1) * options.moving) {
        this.movers.push({ index, speed: this.pickSpeed(), turnRate: this.pickTurnRate() });
      }
    }
    this.moves = new Float64Array(4 * this.movers.length);
  }

  /** Works out the next tick. This is the same for every library, and is not timed. */
  step(): void {
    let at = 0;
    for (const mover of this.movers) {
      const unit = this.units[mover.index];
      let heading = unit.angle + mover.turnRate;
      if (this.options.erratic) {
        heading = this.random() * TURN;
        mover.speed = this.pickSpeed();
      } else if (this.random() < 0.05) {
        mover.turnRate = this.pickTurnRate();
      }
      if (offMap(unit.x + mover.speed * Math.cos(heading))) heading = Math.PI - heading;
      if (offMap(unit.y + mover.speed * Math.sin(heading))) heading = -heading;
      unit.x += mover.speed * Math.cos(heading);
      unit.y += mover.speed * Math.sin(heading);
      unit.angle = heading - TURN * Math.floor(heading / TURN);
      this.moves[at++] = mover.index;
      this.moves[at++] = unit.x;
      this.moves[at++] = unit.y;
      this.moves[at++] = unit.angle;
    }
  }

  /** The game's writes: assigns the last step to a library's objects, which are in the order of `units`. */
  write(objects: Unit[]): void {
    const { moves } = this;
    for (let at = 0; at < moves.length; at += 4) {
      const object = objects[moves[at] | 0];
      object.x = moves[at + 1];
      object.y = moves[at + 2];
      object.angle = moves[at + 3];
    }
  }

  private pickSpeed(): number {
    return 2 + 8 * this.random();
  }

  private pickTurnRate(): number {
    return this.random() < 0.5 ? 0 : 0.3 * this.random() - 0.15;
  }
}

function offMap(position: number): boolean {
  return position < 0 || position > POSITION_MAX;
}
