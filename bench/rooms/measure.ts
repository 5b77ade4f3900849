import { setTimeout } from "node:timers/promises";
import { World } from "synchronisable";
import { memoryStore, Rooms, redisStore, type Store } from "synchronisable/cluster";
import { serve } from "synchronisable/node";
import { launchRedis } from "../../test/support/redis-server.js";
import { respond } from "../harness/child.js";
import { liveBytes } from "../harness/heap.js";
import { answerQuestions, isPartner, startPartner } from "../harness/partner.js";
import type { Figures } from "../harness/suite.js";
import { classes, Piece } from "./game.js";
import { type Crowd, sendCrowd } from "./players.js";

export type Trial =
  | { kind: "idle"; rooms: number; occupied: boolean }
  | { kind: "joins"; players: number; redis: boolean; redirected: boolean };

const IDLE_MS = 1500;
const WARM_UP = 200;

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function makeWorld(): World {
  const world = new World({ classes });
  for (let i = 0; i < 10; i++) world.spawn(new Piece());
  return world;
}

async function start(store: Store, hasRooms: boolean): Promise<{ rooms: Rooms<string>; url: string }> {
  const rooms = new Rooms({ store, authenticate: (name) => String(name), identify: (name) => name });
  if (hasRooms) rooms.define("table", { seats: 4, emptyMs: Infinity }, makeWorld);
  const { url } = await serve(rooms, { host: "127.0.0.1", port: 0 });
  return { rooms, url };
}

async function measureIdle(count: number, occupied: boolean, longer: number): Promise<Figures> {
  const { rooms, url } = await start(memoryStore(), true);
  const before = await liveBytes();
  if (occupied) await startPartner<Crowd, number>().ask({ url, name: "idle", count, create: true });
  else for (let i = 0; i < count; i++) await rooms.create("table");
  if (rooms.list().length !== count) throw new Error(`There are ${rooms.list().length} rooms, not ${count}`);
  // A new client pings fast for a while, to set its clock.
  await setTimeout(occupied ? 2500 : 200);
  const [cpu, time] = [cpuMs(), performance.now()];
  await setTimeout(IDLE_MS * longer);
  const busy = (100 * (cpuMs() - cpu)) / (performance.now() - time);
  return { busy, heap: ((await liveBytes()) - before) / 2 ** 20, rss: process.memoryUsage.rss() / 2 ** 20 };
}

async function measureJoins(count: number, open: () => Store, redirected: boolean): Promise<Figures> {
  const game = await start(open(), true);
  const { url } = redirected ? await start(open(), false) : game;
  const players = startPartner<Crowd, number>();
  await players.ask({ url, name: "warm", count: WARM_UP, create: false });
  const [cpu, time] = [cpuMs(), performance.now()];
  const joined = await players.ask({ url, name: "timed", count, create: false });
  const figures = { joins: (1000 * count) / (performance.now() - time), joinCpu: (cpuMs() - cpu) / count };
  const seated = [...game.rooms.local].reduce((sum, { world }) => sum + world.peers.size, 0);
  if (seated !== joined) throw new Error(`${joined} players joined, but ${seated} are seated`);
  return figures;
}

async function measure(trial: Trial, longer: number): Promise<Figures> {
  if (trial.kind === "idle") return measureIdle(trial.rooms, trial.occupied, longer);
  const redis = trial.redis ? await launchRedis() : undefined;
  process.on("exit", () => void redis?.stop());
  const open = (): Store => (redis ? redisStore(redis.url) : memoryStore());
  return measureJoins(Math.round(trial.players * longer), open, trial.redirected);
}

if (isPartner) {
  answerQuestions(sendCrowd);
} else {
  await respond(measure);
  // Closing a thousand sockets in good order would take longer than measuring.
  await setTimeout(50);
  process.exit();
}
