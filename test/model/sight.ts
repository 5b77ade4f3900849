import { grid, type Peer, type View } from "synchronisable";
import type { Dice } from "./dice.js";
import type { Facts, Game } from "./game.js";
import type { Thing } from "./schema.js";

/** The test's own record of a game's grid and views. */
export class Sight {
  readonly views = new Map<Peer, View | null>();
  readonly options: object = {};
  private readonly global: (typeof Thing)[];

  /** Half of the games have a grid. */
  constructor(classes: Record<string, typeof Thing>, dice: Dice) {
    const placed = dice.oneIn(2);
    this.global = Object.values(classes).filter((_, i) => !placed || (i > 0 && dice.oneIn(3)));
    const options = { x: "spot.x", y: "spot.y", cell: dice.pick([1, 4, 100]), global: this.global };
    if (placed) this.options = { interest: grid(options) };
  }

  get hasGrid(): boolean {
    return "interest" in this.options;
  }

  /** In the margin, and around a despawned object, history decides. There the client's word, `has`, is taken. */
  covers(game: Game, peer: Peer, object: Thing, facts: Facts, has: boolean): boolean {
    if (facts.owner === peer || this.global.some((Global) => object instanceof Global)) return true;
    const view = this.views.get(peer);
    if (!view) return false;
    if (view.follow && !game.alive.has(view.follow as Thing)) return has;
    const centre = (view.follow as Thing)?.spot ?? view;
    const distance = Math.max(Math.abs(object.spot.x - centre.x), Math.abs(object.spot.y - centre.y));
    return distance <= view.halfWidth + (has ? view.margin : 0);
  }
}
