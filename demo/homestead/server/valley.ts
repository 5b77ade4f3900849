import type { Peer } from "synchronisable";
import { Building } from "../shared/building.js";
import { Container } from "../shared/container.js";
import type { Design } from "../shared/designs.js";
import { type Cover, Land, placeOf } from "../shared/land.js";
import { mayOpen } from "../shared/rights.js";
import { farmerOf } from "./accounts.js";

/** What each cover becomes, and after how many seconds on average. */
const GROWTH: Partial<Record<Cover, { next: Cover; seconds: number }>> = {
  stump: { next: "tree", seconds: 30 },
  rubble: { next: "rock", seconds: 40 },
  sprout: { next: "stalks", seconds: 12 },
  stalks: { next: "wheat", seconds: 12 },
};

/** The land, with what only the server does. */
export class Valley extends Land {
  grow(dt: number): void {
    for (const [tile, cover] of this.cover.entries()) {
      const growth = GROWTH[cover];
      if (growth && Math.random() * growth.seconds < dt * (this.isWatered(tile) ? 3 : 1))
        this.cover[tile] = growth.next;
    }
  }

  protected override raise(tile: number, design: Design, peer: Peer): void {
    const { world } = this;
    const builder = farmerOf(world, peer.identity)?.name ?? "";
    const building = Object.assign(new Building(), { tile, design, builder, land: this });
    world.spawn(building, { owner: { identity: String(peer.identity) } });
    if (design !== "chest") return;
    const store = world.spawn(new Container(8), { parent: building, audience: mayOpen });
    const bag = world.spawn(Object.assign(new Container(4), { isBag: true }), { parent: store });
    store.put(0, { item: "bag", count: 1, bag });
    building.store = store;
  }

  private isWatered(tile: number): boolean {
    const { x, y } = placeOf(tile);
    return this.ground.some((ground, other) => {
      return ground === "water" && Math.hypot(placeOf(other).x - x, placeOf(other).y - y) < 1.5;
    });
  }
}
