import { setTimeout as sleep } from "node:timers/promises";
import { respond } from "../harness/child.js";
import { answerQuestions, isPartner, startPartner } from "../harness/partner.js";
import type { Figures } from "../harness/suite.js";
import { TICK_RATE, TURN } from "../scene/scene.js";

export const HOST = "127.0.0.1";
export const TICK_MS = 1000 / TICK_RATE;
const WARM_UP_MS = 6000;
const SECONDS = 10;
const JOINS_AT_ONCE = 40;
/** Inputs are sent in this many turns within each tick, as real players' would be spread over it. */
const PHASES = 8;

export interface Trial {
  rooms: number;
  players: number;
  objects: number;
  /** Nothing moves, and nobody sends anything. */
  idle: boolean;
}

export interface Mover {
  x: number;
  y: number;
  angle: number;
}

/** One room's game, the same for every library. It keeps its own numbers, and only assigns to the library's objects. */
export class Match {
  private readonly states: Mover[];
  private tickedAt = NaN;

  constructor(
    private readonly movers: Mover[],
    private readonly server: { inputs: number; jitter: number[] },
  ) {
    this.states = movers.map(() => ({
      x: 1000 + 2000 * Math.random(),
      y: 1000 + 2000 * Math.random(),
      angle: TURN * Math.random(),
    }));
  }

  steer(player: number, heading: number): void {
    this.states[player].angle = heading;
    this.server.inputs++;
  }

  tick(): void {
    const { states, movers, server } = this;
    const now = performance.now();
    server.jitter.push(Math.abs(now - this.tickedAt - TICK_MS));
    this.tickedAt = now;
    for (let i = 0; i < movers.length; i++) {
      const state = states[i];
      state.angle = (state.angle + 0.02) % TURN;
      movers[i].x = state.x += 4 * Math.cos(state.angle);
      movers[i].y = state.y += 4 * Math.sin(state.angle);
      movers[i].angle = state.angle;
    }
  }
}

export interface Player {
  /** For the others of its room to join by. */
  roomID: string;
  steer(heading: number): void;
}

export interface Game {
  /** Resolves with the port. Unless the trial is idle, each room's match has to be ticked and steered. */
  serve(trial: Trial, startMatch: (movers: Mover[]) => Match): Promise<number>;
  /** In the second process. Without a `roomID` it makes a room. `onFrame` is for each state update. */
  join(port: number, roomID: string | undefined, onFrame: () => void): Promise<Player>;
}

type Question = { port: number; trial: Trial } | "frames";

function runPlayers(game: Game): void {
  let frames = 0;
  const onFrame = (): void => void frames++;
  answerQuestions<Question, number>(async (question) => {
    if (question === "frames") return frames;
    const { port, trial } = question;
    const players: Player[] = [];
    let rooms = 0;
    const fillRooms = async (): Promise<void> => {
      while (rooms++ < trial.rooms) {
        let roomID: string | undefined;
        for (let seat = 0; seat < trial.players; seat++) {
          const player = await game.join(port, roomID, onFrame);
          roomID = player.roomID;
          players.push(player);
        }
      }
    };
    await Promise.all(Array.from({ length: JOINS_AT_ONCE }, fillRooms));
    if (!trial.idle) keepSteering(players);
    return players.length;
  });
}

function keepSteering(players: Player[]): void {
  const startedAt = performance.now();
  let turn = 0;
  setInterval(() => {
    const elapsed = performance.now() - startedAt;
    const due = Math.floor((elapsed * PHASES) / TICK_MS);
    for (turn = Math.max(turn, due - PHASES); turn < due; turn++) {
      for (let i = turn % PHASES; i < players.length; i += PHASES) players[i].steer((i + elapsed / 1500) % TURN);
    }
  }, 1);
}

async function measure(game: Game, trial: Trial, longer: number): Promise<Figures> {
  const server = { inputs: 0, jitter: [] as number[] };
  const port = await game.serve(trial, (movers) => new Match(movers, server));
  const partner = startPartner<Question, number>();
  const players = await partner.ask({ port, trial });
  await sleep(WARM_UP_MS);
  const framesBefore = await partner.ask("frames");
  Object.assign(server, { inputs: 0, jitter: [] });
  const [usage, startedAt] = [process.cpuUsage(), performance.now()];
  await sleep(1000 * SECONDS * longer);
  const { user, system } = process.cpuUsage(usage);
  const seconds = (performance.now() - startedAt) / 1000;
  const figures = { cpu: (user + system) / 1e4 / seconds };
  if (trial.idle) return figures;
  const inputRate = server.inputs / players / seconds;
  const frameRate = ((await partner.ask("frames")) - framesBefore) / players / seconds;
  if (Math.min(inputRate, frameRate) < 0.95 * TICK_RATE) {
    throw new Error(`Each player had ${inputRate} inputs and ${frameRate} frames a second`);
  }
  return { ...figures, jitter: server.jitter.toSorted((a, b) => a - b)[Math.floor(0.99 * server.jitter.length)] };
}

/** The entry of both processes. */
export async function compete(game: Game): Promise<void> {
  if (isPartner) return runPlayers(game);
  await respond((trial: Trial, longer) => measure(game, trial, longer));
  // The server is still listening.
  setImmediate(() => process.exit());
}
