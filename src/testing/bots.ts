import { Client } from "../client/client.js";
import { dialWebSocket } from "../client/connection/websocket.js";
import { checkKeys, checkOption, guard, SyncError } from "../errors.js";
import type { Messages } from "../schema/decorators/message.js";
import type { Classes } from "../schema/registry.js";
import type { Dial } from "../transport/link.js";
import { Lap } from "../transport/traffic.js";
import { type Clock, systemClock, Timer } from "../util/clock.js";
import { Events } from "../util/events.js";
import { lightLink } from "./light-link.js";

export interface Bot<M extends Messages = Messages> {
  /** From 0, in order of dialling. */
  readonly index: number;
  readonly client: Client<M>;
  /** Whether it decodes nothing after its first state. */
  readonly light: boolean;
}

export interface BotOptions<M extends Messages = Messages> {
  /** A WebSocket address, or else `dial`. */
  url?: string | URL;
  dial?: Dial;
  count: number;
  classes?: Classes;
  messages?: M;
  /** Gives each bot its credentials. */
  auth?(index: number): unknown;
  /** How many bots, from the first, keep a full replica. The rest are light. Default: all. */
  replicas?: number;
  /** Default 100. */
  joinsPerSecond?: number;
  /** Called once for each bot, when its first state is in. */
  join?(bot: Bot<M>): unknown;
  /** Called `rate` times a second for each connected bot. `dt` is the step, in seconds. */
  play?(bot: Bot<M>, dt: number): unknown;
  /** Default 30. */
  rate?: number;
  clock?: Clock;
}

export interface BotStats {
  /** The time that the counts cover. */
  seconds: number;
  /** Bots that are connected now. */
  connected: number;
  /** Bots that could not join, or whose connection ended. */
  lost: number;
  /** Turns taken, and turns left out because this process was too busy. */
  turns: number;
  missedTurns: number;
  frames: number;
  bytesReceived: number;
  bytesSent: number;
  /** The worst of the connected bots' latest round trips. */
  roundTripMs: number;
}

export interface BotEvents {
  /** A bot was lost, a callback threw, or a client reported an error. */
  error(error: SyncError): unknown;
}

/** A crowd of clients that play by themselves. */
export class Bots<M extends Messages = Messages> {
  /** Resolves when every bot has joined. Rejects if one cannot, or if they are stopped first. */
  readonly ready: Promise<void>;
  private readonly dialled: Bot<M>[] = [];
  private readonly events = new Events<BotEvents>(["error"]);
  private readonly counts = { lost: 0, turns: 0, missedTurns: 0, frames: 0, bytesReceived: 0 };
  private readonly lap = new Lap();
  private readonly clock: Clock;
  private readonly startedAt: number;
  private readonly ramp: Timer;
  private settleReady!: { resolve(): void; reject(error: SyncError): void };
  private joined = 0;
  private stopped = false;

  /** @internal */
  constructor(
    private readonly options: BotOptions<M>,
    private readonly dial: Dial,
  ) {
    this.clock = options.clock ?? systemClock;
    this.startedAt = this.clock.now();
    this.ready = new Promise((resolve, reject) => {
      this.settleReady = { resolve, reject };
    });
    // The `error` event tells of it too.
    this.ready.catch(() => {});
    this.ramp = new Timer(this.clock, () => this.rampUp());
    this.rampUp();
  }

  /** The bots that have been started so far. */
  get all(): readonly Bot<M>[] {
    return this.dialled;
  }

  /** Counted since the start. */
  get stats(): BotStats {
    const stats = { ...this.counts, seconds: this.elapsedMs / 1000, connected: 0, bytesSent: 0, roundTripMs: 0 };
    for (const { client } of this.dialled) {
      const { bytesSent, roundTripMs } = client.stats;
      stats.bytesSent += bytesSent;
      if (client.status !== "connected") continue;
      stats.connected++;
      stats.roundTripMs = Math.max(stats.roundTripMs, roundTripMs);
    }
    return stats;
  }

  /** Counted since the last call. */
  takeStats(): BotStats {
    const { stats } = this;
    return { ...this.lap.take(stats), connected: stats.connected, roundTripMs: stats.roundTripMs };
  }

  /** Returns the function that unsubscribes. */
  on<Name extends keyof BotEvents>(name: Name, listener: BotEvents[Name]): () => void {
    return this.events.on(name, listener);
  }

  /** Closes every bot, and starts no more. */
  stop(): void {
    this.stopped = true;
    this.ramp.stop();
    this.settleReady.reject(new SyncError("closed", "The bots were stopped"));
    for (const { client } of this.dialled) client.close();
  }

  private get elapsedMs(): number {
    return this.clock.now() - this.startedAt;
  }

  private rampUp(): void {
    const { count, joinsPerSecond = 100 } = this.options;
    while (this.dialled.length < count && !this.stopped) {
      const wait = (1000 * this.dialled.length) / joinsPerSecond - this.elapsedMs;
      if (wait > 0) {
        this.ramp.start(wait);
        return;
      }
      this.start(this.dialled.length);
    }
  }

  private start(index: number): void {
    const { clock, counts, options } = this;
    const { classes, messages, replicas = Infinity } = options;
    const light = index >= replicas;
    const skims = (): boolean => light && client.status === "connected";
    const count = (bytes: number): void => {
      counts.bytesReceived += bytes;
    };
    const dial: Dial = async () => lightLink(await this.dial(), skims, count);
    // A bot that came back unnoticed would hide the very failure that a load test looks for.
    const client = new Client<M>({
      classes,
      messages,
      clock,
      dial,
      auth: () => options.auth?.(index),
      reconnect: false,
    });
    const bot = { index, client, light };
    this.dialled.push(bot);
    let turns: Timer | undefined;
    client.on("error", this.events.report);
    client.on("update", () => counts.frames++);
    client.on("status", (status, reason) => {
      if (status === "connected") {
        // Auditing a replica that never changes would be most of a light bot's work. Its writes go with its turns.
        if (light) client.connection.session?.ticker.stop();
        turns = this.takeTurns(bot);
        guard(this.events.report, "A bot's join", () => options.join?.(bot));
        if (++this.joined === options.count) this.settleReady.resolve();
      } else {
        turns?.stop();
        if (reason && reason.code !== "closed") this.lose(reason);
      }
    });
  }

  private lose(reason: SyncError): void {
    this.counts.lost++;
    this.settleReady.reject(reason);
    this.events.report(reason);
  }

  /** On absolute deadlines, which are spread over the step as real players' would be. */
  private takeTurns(bot: Bot<M>): Timer | undefined {
    const { clock, counts } = this;
    const { play, count, rate = 30 } = this.options;
    if (!play) return undefined;
    const stepMs = 1000 / rate;
    const turn = (): unknown => play(bot, 1 / rate);
    let due = clock.now() + (stepMs * (bot.index + 1)) / count;
    const timer = new Timer(clock, () => {
      const now = clock.now();
      const missed = Math.max(0, Math.floor((now - due) / stepMs));
      counts.missedTurns += missed;
      counts.turns++;
      due += (missed + 1) * stepMs;
      timer.start(due - now);
      guard(this.events.report, "A bot's play", turn);
      if (bot.light) bot.client.flush();
    });
    timer.start(due - clock.now());
    return timer;
  }
}

const KEYS = "url dial count classes messages auth replicas joinsPerSecond join play rate clock".split(" ");

/** Starts connecting bots to a game, to put it under load. */
export function runBots<M extends Messages = Messages>(options: BotOptions<M>): Bots<M> {
  checkKeys("runBots", options, KEYS);
  const { url, dial, count, replicas = 0, joinsPerSecond = 1, rate = 1 } = options;
  checkOption((url === undefined) !== (dial === undefined), "runBots needs either a url or a dial");
  checkOption(Number.isInteger(count) && count > 0, "runBots needs a count that is a whole number above 0");
  checkOption(replicas >= 0, "replicas must be a number from 0 up");
  checkOption(joinsPerSecond > 0, "joinsPerSecond must be a number above 0");
  checkOption(rate > 0 && Number.isFinite(rate), "rate must be a finite number above 0");
  for (const name of ["dial", "auth", "join", "play"] as const) {
    checkOption(options[name] === undefined || typeof options[name] === "function", `${name} must be a function`);
  }
  return new Bots(options, dial ?? (() => dialWebSocket(url as string | URL)));
}
