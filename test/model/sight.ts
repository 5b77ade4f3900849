import { grid, type Peer, type View } from "synchronisable";
import type { Dice } from "./dice.js";
import type { Facts, Game } from "./game.js";
import type { Thing } from "./schema.js";

/** The test's own record of a game's grid and views. */
export class Sight {
  readonly views = new Map<Peer, View | null>();
  readonly options: object = {};
  private readonly global: (typeof Thing)[];
  private readonly contained: (typeof Thing)[];

  /** Half of the games have a grid. */
  constructor(classes: Record<string, typeof Thing>, dice: Dice) {
    const placed = dice.oneIn(2);
    this.global = Object.values(classes).filter((_, i) => !placed || (i > 0 && dice.oneIn(3)));
    this.contained = Object.values(classes).filter((_, i) => placed && i > 0 && dice.oneIn(4));
    const { global, contained } = this;
    const options = { x: "spot.x", y: "spot.y", extent: "spot.size", cell: dice.pick([1, 4, 100]), global, contained };
    if (placed) this.options = { interest: grid(options) };
  }

  get hasGrid(): boolean {
    return "interest" in this.options;
  }

  /** In the margin, and around a despawned object, history decides. There the client's word, `has`, is taken. */
  covers(game: Game, peer: Peer, object: Thing, facts: Facts, has: boolean): boolean {
    if (this.contained.some((Contained) => object instanceof Contained))
      return facts.owner === peer || facts.owner === "everyone";
    if (!this.places(object)) return true;
    const view = this.views.get(peer);
    if (!view) return false;
    if (view.follow && !game.alive.has(view.follow as Thing)) return has;
    let centre = view as Thing["spot"];
    for (let around = view.follow as Thing; around; around = game.alive.get(around).parent)
      if (around === view.follow || this.places(around)) centre = around.spot;
    const distance = Math.max(Math.abs(object.spot.x - centre.x), Math.abs(object.spot.y - centre.y));
    return distance - (object.spot.size ?? 0) <= view.halfWidth + (has ? view.margin : 0);
  }

  private places(object: Thing): boolean {
    return ![...this.global, ...this.contained].some((Class) => object instanceof Class);
  }
}
