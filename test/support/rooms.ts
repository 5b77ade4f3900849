import { setImmediate } from "node:timers/promises";
import { Client, Synchronisable, sync, World } from "synchronisable";
import { type RoomOptions, Rooms, type RoomsOptions, type Store } from "synchronisable/cluster";
import { VirtualClock } from "synchronisable/testing";
import { expect, onTestFinished } from "vitest";

export class Board extends Synchronisable {
  @sync() turn = 0;
}
export const classes = { Board };

const STEP_MS = 20;

/**
 * Processes on one virtual clock, joined to their clients by in-memory links. Each has the type "table", of four
 * seats. An error that the test does not ask for with `takeErrors` fails it.
 */
export async function startCluster(
  openStore: () => Store,
  count: number,
  { table = {}, ...options }: RoomsOptions & { table?: RoomOptions } = {},
) {
  const clock = new VirtualClock();
  const stores: Store[] = [];
  const sites: Rooms[] = [];
  const errors = [];
  /** Indexes of the processes that cannot be dialled. */
  const unreachable = new Set<number>();

  function makeWorld() {
    const world = new World({ classes, clock });
    const board = world.spawn(new Board());
    world.on("tick", () => board.turn++);
    return world;
  }

  async function addSite(own = {}) {
    const store = openStore();
    const login = { authenticate: (name) => ({ name }), identify: ({ name }) => name };
    const rooms = new Rooms({ store, clock, ...login, ...options, ...own });
    rooms.on("error", (error) => errors.push(error));
    rooms.define("table", { seats: 4, filters: ["map", "rank"], ...table }, makeWorld);
    stores.push(store);
    await rooms.start(`ws://site/${sites.push(rooms) - 1}`);
    return rooms;
  }

  /** Time moves only between round trips to the store, so a slow machine sets off no timeout. */
  async function step(ms = STEP_MS) {
    for (let trip = 0; trip < 2; trip++) await Promise.all([setImmediate(), ...stores.map((store) => store.get(""))]);
    clock.advance(ms);
  }

  async function pass(ms: number) {
    for (const end = clock.now() + ms; clock.now() < end; ) await step(Math.max(STEP_MS, Math.min(ms / 10, 200)));
  }

  async function until(condition: () => unknown) {
    for (const end = clock.now() + 30_000; !condition(); await step()) {
      if (clock.now() > end) throw new Error(`Never true: ${condition}`);
    }
  }

  async function finish<T>(promise: Promise<T>): Promise<T> {
    let done = false;
    void Promise.allSettled([promise]).then(() => (done = true));
    await until(() => done);
    return promise;
  }

  function dial(via: number, auth?, room: object = { type: "table" }, more = {}) {
    const dialled: number[] = [];
    let cut: () => void;
    const open = (redirect?: string) => {
      const site = redirect ? Number(redirect.split("/").pop()) : via;
      dialled.push(site);
      if (unreachable.has(site)) throw new Error("unreachable");
      const ends = [];
      const end = (side) => ({
        info: { address: "home" },
        send: (bytes) => void clock.after(0, () => ends[1 - side]?.message(bytes)),
        close: () => void clock.after(0, () => ends[1 - side]?.close()),
        listen: (handlers) => {
          ends[side] = handlers;
        },
      });
      cut = () => {
        for (const handlers of ends.splice(0)) handlers.close();
      };
      sites[site].accept(end(0));
      return end(1);
    };
    const client = new Client({ classes, clock, auth, room, dial: open, ...more });
    const player = Object.assign(client, { dialled, cut: () => cut(), reason: undefined });
    client.on("status", (_, reason) => (player.reason = reason));
    return player;
  }

  async function join(...how: Parameters<typeof dial>) {
    const client = dial(...how);
    await finish(client.ready);
    return client;
  }

  /** Waits for them all, and gives each one's room, or the code of its failure. */
  const outcomes = (clients: Client[]) =>
    finish(Promise.all(clients.map((client) => client.ready.then(() => client.roomID).catch(({ code }) => code))));

  onTestFinished(async () => {
    await Promise.all(sites.map((rooms) => rooms.stop()));
    expect(errors).toEqual([]);
  });
  for (let i = 0; i < count; i++) await addSite();
  await pass(100);
  return {
    ...{ clock, sites, unreachable, makeWorld, addSite, step, pass, until, finish, dial, join, outcomes },
    roomOf: ({ roomID }) => sites.map((rooms) => rooms.get(roomID)).find(Boolean),
    allRooms: () => sites.flatMap((rooms) => [...rooms.local]),
    takeErrors: () => errors.splice(0).map(({ code, message }) => `${code}: ${message}`),
  };
}
