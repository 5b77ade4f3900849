import { bidirectional, grid, group, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { play } from "./game.js";

export class Chest extends Synchronisable {
  @sync(toClient) x = 0;
  @sync(toClient) y = 0;
  @sync(toClient) label = "";
  @sync(bidirectional) sign = "";
  @sync(toClient, { audience: "owner" }) code = 0;
  @sync(toClient, { audience: group((chest: Chest) => chest.team) }) plan = "";
  team: string | null = null;
  size = 0;
  knocks = 0;

  @rpc(toServer, [], { returns: t.int() }) async open() {
    return this.code;
  }
  @rpc(toServer, [], { returns: t.int(), callers: "everyone" }) async peek() {
    return 1;
  }
  @rpc(toClient, [], { audience: group((chest: Chest) => chest.team) }) knock() {
    this.knocks++;
  }
}

export class Item extends Synchronisable {
  @sync(toClient) name = "";
}

export const classes = { Chest, Item };

/** A world of chests and items, whose players log in by name. With a grid, each looks at the origin. */
export function camp({ placed = true, ...options } = {}) {
  const interest = placed ? grid({ x: "x", y: "y", cell: 50, contained: [Item], extent: "size" }) : undefined;
  const game = play({ classes, interest, authenticate: (name) => name ?? "", identify: (name) => name, ...options });
  if (placed) game.world.on("join", (peer) => Object.assign(peer, { view: { x: 0, y: 0, radius: 100, margin: 0 } }));
  return {
    ...game,
    chest: (values = {}, spawnOptions = {}) => game.world.spawn(Object.assign(new Chest(), values), spawnOptions),
    item: (name, parent, spawnOptions = {}) =>
      game.world.spawn(Object.assign(new Item(), { name }), { parent, ...spawnOptions }),
  };
}

export const namesOf = (items) => Array.from(items, (item: Item) => item.name);
export const textOf = (frames) =>
  Buffer.concat(
    frames.flatMap((bytes) =>
      [0, 1, 2, 3, 4, 5, 6, 7].map((shift) =>
        bytes.map((byte, i) => (byte >> shift) | ((bytes[i + 1] ?? 0) << (8 - shift))),
      ),
    ),
  ).toString("latin1");
