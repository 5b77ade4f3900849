import { setTimeout as sleep } from "node:timers/promises";
import { respond } from "../harness/child.js";
import { liveBytes } from "../harness/heap.js";
import { answerQuestions, isPartner, type Partner, startPartner } from "../harness/partner.js";
import type { Figures } from "../harness/suite.js";
import { Scene, TICK_RATE, TURN } from "../scene/scene.js";
import { largestThatHolds } from "./search.js";

export const HOST = "127.0.0.1";
export const JOINS_PER_SECOND = 1000;
const TICK_MS = 1000 / TICK_RATE;
const WARM_UP_MS = 1500;
/** The share of the ticks, inputs and frames that must really happen. */
const ENOUGH = 0.97;

export interface Trial {
  /** A number of players, or the bounds and the number of steps of a search. */
  players: number | { least: number; most: number; steps: number };
  seconds: number;
}

export interface GameServer {
  port: number;
  players(): number;
  /** Assigns the scene's last step to the library's objects, works out the views, encodes and sends. */
  tick(): void;
}

/** Counted since the last call. */
export interface CrowdCounts {
  inputs: number;
  frames: number;
  bytes: number;
}

export interface Crowd {
  take(): CrowdCounts;
  /** How many objects the first bot has decoded. */
  seen(): number;
  stop(): void;
}

export interface Game {
  /** In this process. Player `i` follows mover `i`, and each input from it is passed to `steer`. */
  serve(scene: Scene, steer: (mover: number, heading: number) => void): Promise<GameServer>;
  /** In the second one. Resolves when all have joined. Each sends its `headingOf` at the tick rate. */
  gather(port: number, count: number): Promise<Crowd>;
}

/** Wide circles, each starting its own way. */
export function headingOf(bot: number): number {
  return (bot + performance.now() / 3000) % TURN;
}

type Question = { port: number; count: number } | "take" | "stop";
type Answer = CrowdCounts & { seconds: number; cpu: number; seen: number };

/** Returns a function that gives the seconds since its last call, and this process's CPU time as a share of them. */
function usageGauge(): () => { seconds: number; cpu: number } {
  let [at, usage] = [performance.now(), process.cpuUsage()];
  return () => {
    const seconds = (performance.now() - at) / 1000;
    const { user, system } = process.cpuUsage(usage);
    [at, usage] = [performance.now(), process.cpuUsage()];
    return { seconds, cpu: (user + system) / 1e6 / seconds };
  };
}

function runCrowds(game: Game): void {
  const usage = usageGauge();
  let crowd: Crowd;
  answerQuestions<Question, Answer>(async (question) => {
    if (typeof question === "object") crowd = await game.gather(question.port, question.count);
    const answer = { ...crowd.take(), ...usage(), seen: crowd.seen() };
    if (question === "stop") crowd.stop();
    return answer;
  });
}

/** The running game. Both libraries are driven by this one loop, on absolute deadlines. */
class Arena {
  private readonly scene = new Scene({ objects: 10_000, moving: 1 });
  private readonly partner: Partner<Question, Answer> = startPartner();
  private server!: GameServer;
  private timer: NodeJS.Timeout | undefined;
  private due = 0;
  /** Nothing moves while players come and go, so that a server which cannot carry them still lets them in. */
  private moving = false;
  private ticks: number[] = [];
  private inputs = 0;

  async open(game: Game): Promise<void> {
    this.server = await game.serve(this.scene, (mover, heading) => {
      this.scene.units[mover].angle = heading;
      this.inputs++;
    });
    this.scene.step();
    this.tick();
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    await this.partner.stop();
  }

  async play(players: number, seconds: number, weigh: boolean): Promise<Figures> {
    const { partner, server } = this;
    const empty = weigh ? await liveBytes() : 0;
    await partner.ask({ port: server.port, count: players });
    this.moving = true;
    await sleep(WARM_UP_MS);
    const figures = await this.watch(players, seconds);
    this.moving = false;
    if (weigh) {
      // So that a backlog of inputs is not counted.
      await sleep(500);
      figures.kilobytes = ((await liveBytes()) - empty) / players / 1000;
    }
    await partner.ask("stop");
    while (server.players() > 0) await sleep(20);
    return figures;
  }

  private async watch(players: number, seconds: number): Promise<Figures> {
    await this.partner.ask("take");
    const usage = usageGauge();
    this.ticks = [];
    this.inputs = 0;
    await sleep(1000 * seconds);
    const own = usage();
    const ticks = this.ticks.toSorted((a, b) => a - b);
    const inputRate = this.inputs / players / own.seconds;
    const bots = await this.partner.ask("take");
    if (bots.seen === 0) throw new Error("The first bot sees nothing");

    const p99 = ticks[Math.ceil(0.99 * ticks.length) - 1];
    const tickRate = ticks.length / own.seconds;
    const frameRate = bots.frames / players / bots.seconds;
    const keptUp = bots.inputs / players / bots.seconds >= ENOUGH * TICK_RATE && frameRate >= ENOUGH * tickRate;
    const served = this.server.players() === players && Math.min(tickRate, inputRate) >= ENOUGH * TICK_RATE;
    return {
      players,
      holds: Number(p99 <= TICK_MS && served && keptUp),
      p99,
      median: ticks[ticks.length >> 1],
      tickRate,
      cpu: 100 * own.cpu,
      inputRate,
      frameRate,
      bytes: bots.bytes / bots.frames,
      botsKeptUp: Number(keptUp),
      botsCpu: 100 * bots.cpu,
    };
  }

  private tick(): void {
    const start = performance.now();
    if (this.moving) this.scene.step();
    this.server.tick();
    const end = performance.now();
    this.ticks.push(end - start);
    // A late tick is made up for, but a long backlog is given up.
    this.due = Math.max(this.due, start - 3 * TICK_MS) + TICK_MS;
    this.timer = setTimeout(() => this.tick(), Math.max(0, Math.ceil(this.due - end)));
  }
}

async function measure(game: Game, { players, seconds }: Trial, longer: number): Promise<Figures> {
  const arena = new Arena();
  await arena.open(game);
  // So that compiled code is neither timed nor weighed.
  await arena.play(20, 0.2, false);
  const figures =
    typeof players === "number"
      ? await arena.play(players, seconds * longer, true)
      : await largestThatHolds(players, (count) => arena.play(count, seconds * longer, false));
  await arena.close();
  return figures;
}

/** The entry of both processes. */
export async function compete(game: Game): Promise<void> {
  if (isPartner) return runCrowds(game);
  await respond((trial: Trial, longer) => measure(game, trial, longer));
  // The server is still listening.
  setImmediate(() => process.exit());
}
