import { Client } from "../client/client.js";
import type { ClientOptions } from "../client/options.js";
import { SyncError } from "../errors.js";
import type { Messages } from "../schema/decorators/message.js";
import type { WorldOptions } from "../server/options.js";
import type { GameAuth, Peer } from "../server/peer.js";
import { World } from "../server/world.js";
import { VirtualClock } from "./clock.js";
import { CONDITIONS, type Conditions, Network } from "./network.js";
import { seededRandom } from "./random.js";
import { ReplicaCheck } from "./replica-check.js";

export interface SimulateOptions<M extends Messages = Messages, Auth extends GameAuth = GameAuth>
  extends Omit<WorldOptions<M, Auth>, "clock">,
    Conditions {
  /** Decides the jitter. Default 1. */
  seed?: number;
  clock?: VirtualClock;
}

export interface JoinOptions extends Omit<ClientOptions, "dial" | "clock">, Conditions {}

type Deploy = Pick<WorldOptions, "classes" | "messages" | "predict" | "version" | "compatibleWith" | "was">;

/** A simulated client, with its two ends and what lies between. */
export interface Player<M extends Messages = Messages, Auth extends GameAuth = GameAuth> {
  readonly client: Client<M>;
  readonly peer: Peer<M, Auth>;
  readonly network: Network;
}

export interface Simulation<M extends Messages = Messages, Auth extends GameAuth = GameAuth> {
  readonly world: World<M, Auth>;
  readonly clock: VirtualClock;
  /** Connects a client, and runs ticks until its first state is in. */
  join(options?: JoinOptions): Promise<Player<M, Auth>>;
  /** Starts connecting a client, and runs no ticks. Its `peer` can be read once it has logged in. */
  dial(options?: JoinOptions): Player<M, Auth>;
  /** Runs ticks, delivering what falls due after each. */
  tick(count?: number): Promise<void>;
  /** Runs ticks until nothing is left to deliver, and then `check`s. */
  settle(): Promise<void>;
  /**
   * Ends the world as a crash would, and makes a new one from the same options, which `prepare` equips and loads. The clock
   * runs meanwhile. The players redial, and `world` is the new one from then on. `changes` make it a deploy of another version.
   */
  restart(prepare: (world: World<M, Auth>) => unknown, changes?: Deploy): Promise<World<M, Auth>>;
  /** Throws, naming the first object and field in which a reachable client differs from what it should see. */
  check(): void;
}

/** How long the game may keep things moving before `settle` pauses it, and how long anything may take at all. */
const PATIENCE_SECONDS = 3;
const LIMIT_SECONDS = 600;

/** Lets promise chains advance. Real timers would be slow, and a test runner may have faked them. */
async function microtasks(): Promise<void> {
  for (let turn = 0; turn < 8; turn++) await null;
}

/** Returns the conditions that are given, and all else. */
function takeConditions<Options extends Conditions>(options: Options): [Conditions, Omit<Options, keyof Conditions>] {
  const isCondition = (name: string): boolean => (CONDITIONS as readonly string[]).includes(name);
  const entries = Object.entries(options);
  return [
    Object.fromEntries(entries.filter(([name, value]) => isCondition(name) && value !== undefined)),
    Object.fromEntries(entries.filter(([name]) => !isCondition(name))) as Omit<Options, keyof Conditions>,
  ];
}

/** A world and its clients on a virtual clock and in-memory links. */
export function simulate<M extends Messages = Messages, Auth extends GameAuth = GameAuth>(
  options?: SimulateOptions<M, Auth>,
): Simulation<M, Auth>;
export function simulate(options: SimulateOptions = {}): Simulation {
  const [usual, { seed = 1, clock = new VirtualClock(), ...firstOptions }] = takeConditions(options);
  let worldOptions = firstOptions;
  let world = new World({ ...worldOptions, clock });
  let { engine } = world;
  const { tickRate, ticksPerSend } = engine.settings;
  const random = seededRandom(seed);
  const players: Player[] = [];
  const peers = new Map<number, Peer>();
  /** Timers drop and remove peers between ticks, and what the game does about that has yet to be sent. */
  let peerLostAt = -Infinity;
  const notePeerLost = (): void => {
    peerLostAt = clock.now();
  };
  function follow(): void {
    for (const name of ["join", "resume"] as const) world.on(name, (peer) => peers.set(peer.id, peer));
    for (const name of ["drop", "leave"] as const) world.on(name, notePeerLost);
  }
  follow();
  const reachable = (): Player[] =>
    players.filter(({ client, network }) => client.status !== "closed" && network.passable);

  async function tick(count = 1): Promise<void> {
    for (let i = 0; i < count; i++) {
      world.tick();
      clock.advance(1000 / tickRate);
      await microtasks();
      // Virtual time would run away from a real database.
      if (engine.saving.keeper?.isBusy) await engine.saving.keeper.whenIdle();
    }
  }

  async function tickUntil(what: string, done: (seconds: number) => boolean): Promise<void> {
    for (let ticks = 0; !done(ticks / tickRate); ticks++) {
      if (ticks > LIMIT_SECONDS * tickRate) throw new SyncError("diverged", `${what} after ${LIMIT_SECONDS} s`);
      await tick();
    }
  }

  function dial(joinOptions: JoinOptions = {}): Player {
    const [own, rest] = takeConditions(joinOptions);
    const network = new Network(
      clock,
      random,
      (link) => world.accept(link),
      {
        ...usual,
        ...own,
      },
      engine.settings.limits.perSecond,
    );
    const { classes, messages, version, compatibleWith, was } = worldOptions;
    const client = new Client({
      ...(rest.version === undefined && { version, compatibleWith, was: rest.classes ? undefined : was }),
      classes,
      messages,
      ...rest,
      clock: { now: () => clock.now(), after: (ms, run) => clock.after(ms, run), random },
      dial: () => network.dial(),
    });
    const player = {
      client,
      network,
      get peer(): Peer {
        const peer = peers.get(client.peerID);
        if (!peer) throw new SyncError("peer-gone", "This player has not logged in yet");
        return peer;
      },
    };
    players.push(player);
    return player;
  }

  async function join(joinOptions?: JoinOptions): Promise<Player> {
    const player = dial(joinOptions);
    await microtasks();
    clock.advance(0);
    await tickUntil("Still connecting", () => player.client.status !== "connecting");
    await player.client.ready;
    return player;
  }

  function check(): void {
    for (const player of reachable()) {
      if (player.client.status !== "connected") continue;
      const difference = new ReplicaCheck(world, player.peer, player.client).firstDifference();
      if (difference) throw new SyncError("diverged", `Peer ${player.peer.id}: ${difference}`);
    }
  }

  function pause(paused: boolean): void {
    engine.paused = paused;
    for (const { client } of players) client.connection.paused = paused;
  }

  async function settle(): Promise<void> {
    const isBehind = (peer: Peer | undefined): boolean => !!peer && engine.priorities.isBehind(peer.session);
    let activeAt = clock.now();
    try {
      await tickUntil("Still sending", (seconds) => {
        pause(seconds >= PATIENCE_SECONDS);
        for (const { client, network } of players) {
          const waiting =
            client.status !== "closed" &&
            (client.status !== "connected" || network.broken || isBehind(peers.get(client.peerID)));
          if (network.passable) activeAt = waiting || network.busy ? clock.now() : Math.max(activeAt, network.activeAt);
        }
        if (engine.frameQueue.isBehind) activeAt = clock.now();
        const quietTicks = 2 * ticksPerSend + 2 + (engine.capturer.hasSleepers ? tickRate : 0);
        return clock.now() - Math.max(activeAt, peerLostAt) >= (quietTicks * 1000) / tickRate;
      });
    } finally {
      pause(false);
    }
    check();
  }

  async function restart(prepare: (world: World) => unknown, changes?: Deploy): Promise<World> {
    const reason = new SyncError("server-closed", "The server has crashed");
    world.stop();
    engine.saving.keeper?.abandon();
    engine.peers.keptFor = reason;
    for (const { network } of players) network.cut();
    void engine.admissions.close(reason);
    if (changes) worldOptions = { ...worldOptions, compatibleWith: undefined, was: undefined, ...changes };
    const next = new World({ ...worldOptions, clock });
    let done = false;
    const prepared = Promise.resolve(prepare(next)).finally(() => (done = true));
    prepared.catch(() => {});
    world = next;
    engine = next.engine;
    follow();
    await microtasks();
    for (const endsAt = clock.now() + LIMIT_SECONDS * 1000; !done && clock.now() < endsAt; await microtasks())
      if (engine.saving.keeper?.isBusy) await engine.saving.keeper.whenIdle();
      else clock.advance(10);
    await prepared;
    for (const peer of next.peers) peers.set(peer.id, peer);
    return next;
  }

  return {
    get world() {
      return world;
    },
    ...{ clock, join, dial, tick, settle, check, restart },
  };
}
