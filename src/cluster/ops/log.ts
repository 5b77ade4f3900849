import { checkOption, guard } from "../../errors.js";
import { Timer } from "../../util/clock.js";
import { beatMs, type Membership } from "../store/lease.js";
import { processStore, type Store } from "../store/store.js";
import { MAX_LINE, parseLine, readCall, stringify, textOf } from "./log-format.js";
import { divert, isPino, type Pino } from "./pino.js";

export const LEVELS = { trace: 10, debug: 20, info: 30, warn: 40, error: 50, fatal: 60 } as const;
export type LogLevel = keyof typeof LEVELS;

export interface LogMethod {
  (message: string, ...values: unknown[]): void;
  (fields: object | undefined, message?: string, ...values: unknown[]): void;
}

/** Has pino's methods and line format. No call throws or waits. */
export interface Log extends Record<LogLevel, LogMethod> {
  /** A log that adds these fields to each line. */
  child(fields: object): Log;
  /** Takes lines of JSON, which makes it a destination: `pino({}, service.log)`. */
  write(lines: string): void;
}

/** A logger of your own, such as pino's or `console`. */
export type Logger = { [Level in LogLevel]?: (fields: object, message: string) => unknown };

export interface LogLine {
  level: number;
  /** The cluster's time. */
  time: number;
  /** The service's name and ID. */
  name: string;
  service: string;
  msg: string;
  [field: string]: unknown;
}

const LOG_STREAM = "log";
const STREAM_LINES = 10_000;
const MAX_WAITING = 1000;
const GATHER_MS = 100;

/** Takes a log's calls to the stream and to the game's logger. */
interface Voice {
  say(level: LogLevel, values: unknown[]): void;
  child(fields: object): Voice;
}

type Add = (level: LogLevel, message: unknown, fields: object) => void;

function plainVoice(logger: Logger | undefined, add: Add, bound: object = {}): Voice {
  return {
    say(level, values) {
      const call = readCall(values);
      const fields = { ...bound, ...call.fields };
      add(level, call.message, fields);
      // `console` has no `fatal`.
      return logger?.[level === "fatal" && !logger.fatal ? "error" : level]?.(fields, call.message);
    },
    child: (fields) => plainVoice(logger, add, { ...bound, ...fields }),
  };
}

/** pino writes the stream's line as well as its own, so that the stream gets nothing that it would hide. */
function pinoVoice(logger: Pino, add: Add): Voice {
  // Not read from the line, where a player's fields could pass for it.
  let saying: LogLevel = "info";
  const voiceOf = (loggers: Pino[]): Voice => ({
    say(level, values) {
      saying = level;
      for (const each of loggers as Logger[]) each[level]?.(...(values as [object, string]));
    },
    child: (fields) => voiceOf(loggers.map((each) => each.child(fields))),
  });
  return voiceOf([divert(logger, (fields, message) => add(saying, message, fields)), logger]);
}

/** Gathers a service's lines, and appends them to the cluster's stream away from the tick. */
export class LogWriter {
  readonly log: Log;
  private waiting: string[] = [];
  private dropped = 0;
  private sending: Promise<void> | undefined;
  private stopped = false;
  private readonly timer: Timer;

  constructor(
    private readonly membership: Membership,
    private readonly stamp: () => Pick<LogLine, "time" | "name" | "service">,
    private readonly least: LogLevel,
    logger: Logger | undefined,
  ) {
    this.timer = new Timer(membership.clock, () => void this.flush());
    const add: Add = (level, message, fields) => this.add(LEVELS[level], textOf(message), fields);
    this.log = this.logOf(isPino(logger) ? pinoVoice(logger, add) : plainVoice(logger, add), {});
  }

  /** One last try, after which lines go to the logger alone. */
  async stop(): Promise<void> {
    await this.sending;
    this.stopped = true;
    await this.flush();
  }

  private logOf(voice: Voice, bound: object): Log {
    const methods = Object.entries(LEVELS).map(([level, rank]) => [
      level,
      (...values: unknown[]): void => {
        if (rank >= LEVELS[this.least]) guard(ignore, "The log", () => voice.say(level as LogLevel, values));
      },
    ]);
    return {
      ...(Object.fromEntries(methods) as Record<LogLevel, LogMethod>),
      child: (fields, options?: never) => {
        checkOption(options === undefined, "log.child takes no options: give redact to the pino that is the logger");
        return this.logOf(voice.child({ ...fields }), { ...bound, ...fields });
      },
      write: (lines) => {
        for (const text of String(lines).split("\n").filter(Boolean)) {
          const { level, msg = "", ...fields } = parseLine(text);
          const rank = typeof level === "number" ? level : (LEVELS[level as LogLevel] ?? LEVELS.info);
          this.add(rank, typeof msg === "string" ? msg : JSON.stringify(msg), { ...bound, ...fields });
        }
      },
    };
  }

  private add(level: number, message: string, fields: object): void {
    if (this.stopped) return;
    if (this.waiting.length < MAX_WAITING) this.waiting.push(this.encode(level, message, fields));
    else this.dropped++;
    if (!this.timer.running && !this.sending) this.timer.start(GATHER_MS);
  }

  private encode(level: number, msg: string, fields: object): string {
    // Last, so that fields which came from a player cannot pass for them.
    const own = { level, ...this.stamp(), msg };
    const text = guard(ignore, "The log", () => stringify({ ...fields, ...own, toJSON: undefined }));
    if (text !== undefined && text.length <= MAX_LINE) return text;
    return JSON.stringify({ ...own, msg: msg.slice(0, MAX_LINE / 8), truncated: true });
  }

  private flush(): Promise<void> {
    this.timer.stop();
    this.sending ??= this.send().then((sent) => {
      this.sending = undefined;
      if (!this.stopped && this.waiting.length + this.dropped > 0)
        this.timer.start(sent ? GATHER_MS : beatMs(this.membership));
    });
    return this.sending;
  }

  /** Lines keep their places while they are on the way, so the cap covers them too. */
  private async send(): Promise<boolean> {
    const { dropped } = this;
    const count = this.waiting.length;
    const notice = dropped > 0 ? [this.encode(LEVELS.warn, `${dropped} log lines were dropped`, { dropped })] : [];
    try {
      if (count + dropped > 0)
        await this.membership.store.append(LOG_STREAM, [...this.waiting, ...notice], STREAM_LINES);
    } catch {
      return false;
    }
    this.waiting = this.waiting.slice(count);
    this.dropped -= dropped;
    return true;
  }
}

function ignore(): void {}

/** The last `count` lines, or those after an earlier call's `cursor`. */
export async function readLog(
  store: Store = processStore(),
  { after, count = 100 }: { after?: string; count?: number } = {},
): Promise<{ lines: LogLine[]; cursor: string | undefined }> {
  const read = await store.read(LOG_STREAM, after, count);
  return { lines: read.map(({ text }) => parseLine(text) as LogLine), cursor: read.at(-1)?.id ?? after };
}
