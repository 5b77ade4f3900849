import { type Peer, Refusal, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { Container, type Goods } from "./container.js";
import { DESIGNS, type Design, PRICES } from "./designs.js";

export const WIDTH = 20;
export const HEIGHT = 14;
export const GROUNDS = ["grass", "soil", "path", "water"] as const;
const COVERS = ["none", "tree", "stump", "rock", "rubble", "sprout", "stalks", "wheat", "site"] as const;
export type Ground = (typeof GROUNDS)[number];
export type Cover = (typeof COVERS)[number];

const HARVESTS: Partial<Record<Cover, { item: Goods; leaves: Cover }>> = {
  tree: { item: "wood", leaves: "stump" },
  rock: { item: "stone", leaves: "rubble" },
  wheat: { item: "wheat", leaves: "none" },
};

export const tileNumber = t.int({ min: 0, max: WIDTH * HEIGHT - 1 });
const backpack = t.ref(() => Container);
const OPTIMISTIC = { predict: true, callers: "everyone" } as const;

export function placeOf(tile: number): { x: number; y: number } {
  return { x: tile % WIDTH, y: Math.floor(tile / WIDTH) };
}

/** The map, which everybody may change. The backpack is an argument because only those can be changed optimistically. */
export class Land extends Synchronisable {
  @sync(toClient, t.array(t.enum(GROUNDS))) ground: Ground[] = [];
  @sync(toClient, t.array(t.enum(COVERS))) cover: Cover[] = [];

  @rpc(toServer, [tileNumber, t.enum(GROUNDS)], OPTIMISTIC)
  paint(tile: number, ground: Ground): void {
    if (this.cover[tile] !== "none") throw new Refusal("Something is in the way");
    this.ground[tile] = ground;
  }

  @rpc(toServer, [tileNumber], OPTIMISTIC)
  sow(tile: number): void {
    if (this.ground[tile] !== "soil" || this.cover[tile] !== "none") throw new Refusal("Wheat needs bare soil");
    this.cover[tile] = "sprout";
  }

  @rpc(toServer, [tileNumber, backpack], OPTIMISTIC)
  gather(tile: number, pack: Container | null, caller?: Peer): void {
    const harvest = HARVESTS[this.cover[tile]];
    if (!harvest) throw new Refusal("Somebody was quicker");
    own(pack, caller).add(harvest.item, 3);
    this.cover[tile] = harvest.leaves;
  }

  @rpc(toServer, [tileNumber, t.enum(DESIGNS), backpack], OPTIMISTIC)
  build(tile: number, design: Design, pack: Container | null, caller?: Peer): void {
    if (this.cover[tile] !== "none" || this.ground[tile] === "water") throw new Refusal("Build on clear, dry land");
    own(pack, caller).pay(PRICES[design]);
    // Spawns are not predicted, so the page shows a building site until the building arrives.
    this.cover[tile] = "site";
    if (caller) this.raise(tile, design, caller);
  }

  /** The server's subclass spawns the building. */
  protected raise(_tile: number, _design: Design, _builder: Peer): void {}
}

export function isRipe(cover: Cover): boolean {
  return cover in HARVESTS;
}

function own(pack: Container | null, caller?: Peer): Container {
  if (!pack || (caller && pack.owner !== caller)) throw new Refusal("Use your own backpack");
  return pack;
}
