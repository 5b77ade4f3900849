// The saving of a drawn game, and the test's own record of what a crash may go back to.
import { toClient, type World } from "synchronisable";
import { memoryStorage, persist, type Save } from "synchronisable/storage";
import type { Dice } from "./dice.js";
import type { Game } from "./game.js";
import { same } from "./oracle.js";
import { fieldsOf, Thing } from "./schema.js";

/** A value exactly, with no rounding. */
function exactly(value, world: World): string {
  const list = (items) => Array.from(items, (item) => exactly(item, world)).join();
  const isGone = (item) => item instanceof Thing && !world.has(item);
  if (value instanceof Thing) return isGone(value) ? "null" : `#${value.objectID}`;
  if (value === null || value === undefined) return "null";
  if (typeof value === "string") return JSON.stringify(value.toWellFormed());
  if (typeof value !== "object") return Object.is(value, -0) ? "-0" : String(value);
  if (value instanceof Date) return `date ${value.getTime()}`;
  if (value instanceof Map) return `map(${list([...value].filter(([key]) => !isGone(key)))})`;
  if (value instanceof Set) return `set(${list([...value].filter((item) => !isGone(item)))})`;
  if (Symbol.iterator in value) return `${value.constructor.name}[${list(value)}]`;
  return `${value.constructor.name}{${list(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))}}`;
}

/** All that has to outlast a crash. */
function describe(world: World): string {
  const objects = Array.from(world.all(Thing), (object) => {
    const values = fieldsOf(object).flatMap(({ name, direction }) =>
      direction & toClient ? [[name, object[name]]] : [],
    );
    const { audience, asleep, parent, identity } = world.engine.objects.find(object);
    const named = audience.name?.name ?? audience.name ?? audience;
    return exactly(
      [
        object,
        object.ownerID,
        object.objectMode,
        identity,
        parent?.id,
        asleep,
        named,
        object.spot,
        object.mask,
        values,
      ],
      world,
    );
  });
  const peers = Array.from(world.peers, ({ id, identity, groups, seesAll, data, bytesPerSecond }) =>
    exactly([id, identity, groups, seesAll, data, bytesPerSecond], world),
  );
  return [...objects, ...peers].join("\n");
}

export class Archive {
  /** The world at each moment at which a commit was taken and could be loaded, and the last of them that an answer has vouched for. */
  private readonly moments: string[] = [];
  private vouched = 0;
  private readonly inner;
  private readonly storage;
  private readonly held = [];
  private hanging = false;
  private save: Save;

  constructor(private readonly game: Game) {
    this.inner = memoryStorage({ clock: game.simulation.clock });
    this.storage = {
      ...this.inner,
      write: async (...values) => {
        this.moments.push(describe(game.simulation.world));
        if (this.hanging) await new Promise((resolve) => this.held.push(resolve));
        return this.inner.write(...values);
      },
    };
  }

  async open(world: World) {
    this.save = await persist(world, { storage: this.storage, leaseMs: 600 });
  }

  /**
   * With storage that has stopped taking commits, changes something, has a request answered or not, and crashes. The loaded world
   * must be one that the server was at, and no older than what an answer or a second's time has vouched for.
   */
  async crash(dice: Dice, play: () => Promise<void>) {
    const { game } = this;
    const { simulation } = game;
    const graceful = dice.oneIn(3);
    const vouch = () => {
      this.vouched = this.moments.push(describe(game.world)) - 1;
    };
    const seat = game.seats.find(({ player }) => player.client.status === "connected" && player.network.passable);
    // What the world was when the handler ran must not be lost once the answer is in.
    if (seat && dice.oneIn(2)) {
      let ranAt = -1;
      const serial = game.post.next();
      game.post.onEcho = (echoed) => {
        if (echoed === serial) ranAt = this.moments.push(describe(game.world)) - 1;
      };
      void seat.player.client.request("echo", serial).then(
        () => (this.vouched = Math.max(this.vouched, ranAt)),
        () => {},
      );
    } else {
      vouch();
      await simulation.tick(game.options.tickRate);
    }
    await game.tick(dice.below(4));
    this.hanging = !graceful && dice.oneIn(2);
    await play();
    if (graceful) {
      vouch();
      await this.save.close();
    }
    const copies = game.seats.map(
      ({ player }) =>
        [player.client.peerID, new Map(Array.from(player.client.all(Thing), (copy) => [copy.objectID, copy]))] as const,
    );
    for (const { player } of game.seats)
      player.client.on(
        "status",
        (status, reason) => status === "closed" && game.note(`peer ${player.client.peerID}`, reason),
      );
    const possible = this.moments.slice(this.vouched);
    this.hanging = false;
    const world = await simulation.restart(async (next) => {
      next.on("error", (error) => game.note("the loaded server", error));
      next.on("join", (peer) => Object.assign(peer, { view: null }));
      next.on(
        "load",
        () => possible.includes(describe(next)) || same("The loaded world", possible.at(-1), describe(next)),
      );
      for (const name of ["note", "echo"]) next.handle(name, (serial) => -serial);
      await this.open(next);
    });
    for (const release of this.held) release();
    for (const stop of [...game.controls.splice(0), ...game.traps.splice(0)]) stop();
    for (const { player } of game.seats) player.network.unstall();
    await simulation.settle();
    same("Errors after the restart", "", game.faults.join("\n"));
    game.seats.forEach(({ player: { client }, mirrors }, i) => {
      const [peerID, before] = copies[i];
      same(`The status of peer ${client.peerID}`, "connected", client.status);
      for (const mirror of mirrors) same(`Peer ${client.peerID}`, undefined, mirror.difference());
      if (client.peerID !== peerID || !graceful) return;
      for (const copy of client.all(Thing)) same(`Peer ${peerID} has made #${copy.objectID} twice`, 1, copy.created);
      for (const [id, copy] of before)
        if (world.get(id) && !copy.destroyed) same(`Peer ${peerID} has kept #${id}`, copy, client.get(id));
    });
  }
}
