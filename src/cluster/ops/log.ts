import { format } from "node:util";
import { guard } from "../../errors.js";
import { Timer } from "../../util/clock.js";
import { beatMs, type Membership } from "../store/lease.js";
import { processStore, type Store } from "../store/store.js";

export const LEVELS = { trace: 10, debug: 20, info: 30, warn: 40, error: 50, fatal: 60 } as const;
export type LogLevel = keyof typeof LEVELS;

export interface LogMethod {
  (message: string, ...values: unknown[]): void;
  (fields: object, message?: string, ...values: unknown[]): void;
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
const MAX_LINE = 8192;
const GATHER_MS = 100;

/** JSON that also takes errors, big integers and cycles. */
function stringify(line: object): string {
  const path: { given: object; shown: object }[] = [];
  let visited = 0;
  return JSON.stringify(line, function (this: object, _key, given: unknown) {
    if (typeof given === "bigint") return String(given);
    if (typeof given !== "object" || given === null) return given;
    while (path.length > 0 && path[path.length - 1].shown !== this) path.pop();
    if (path.some((step) => step.given === given)) return "[Circular]";
    const shown =
      given instanceof Error
        ? { ...given, type: given.name, message: given.message, stack: given.stack, cause: given.cause }
        : given;
    path.push({ given, shown });
    // Stops a whole world, logged by mistake, from being walked to its end.
    if (++visited > MAX_LINE / 2) throw new RangeError("too large");
    return shown;
  });
}

/** Gathers a service's lines, and appends them to the cluster's stream away from the tick. */
export class LogWriter {
  private waiting: string[] = [];
  private dropped = 0;
  private sending: Promise<void> | undefined;
  private stopped = false;
  private readonly timer: Timer;

  constructor(
    private readonly membership: Membership,
    private readonly stamp: () => Pick<LogLine, "time" | "name" | "service">,
    private readonly least: LogLevel,
    private readonly logger: Logger | undefined,
  ) {
    this.timer = new Timer(membership.clock, () => void this.flush());
  }

  log(bound: object = {}): Log {
    const methods = Object.keys(LEVELS).map((level) => [
      level,
      (...values: unknown[]) => guard(ignore, "The log", () => this.say(level as LogLevel, bound, values)),
    ]);
    return {
      ...(Object.fromEntries(methods) as Record<LogLevel, LogMethod>),
      child: (fields) => this.log({ ...bound, ...fields }),
      write: (lines) => {
        for (const text of String(lines).split("\n").filter(Boolean)) {
          const { level, msg = "", ...fields } = parseLine(text);
          const rank = typeof level === "number" ? level : (LEVELS[level as LogLevel] ?? LEVELS.info);
          this.add(rank, typeof msg === "string" ? msg : JSON.stringify(msg), { ...bound, ...fields });
        }
      },
    };
  }

  /** One last try, after which lines go to the logger alone. */
  async stop(): Promise<void> {
    await this.sending;
    this.stopped = true;
    await this.flush();
  }

  private say(level: LogLevel, bound: object, values: unknown[]): void {
    if (LEVELS[level] < LEVELS[this.least]) return;
    const given = typeof values[0] === "object" ? (values.shift() as object) : undefined;
    const fields: { err?: unknown } = { ...bound, ...(given instanceof Error ? { err: given } : given) };
    const message = values.length === 0 && fields.err instanceof Error ? fields.err.message : format(...values);
    this.add(LEVELS[level], message, fields);
    guard(ignore, "The logger", () => this.logger?.[level]?.(fields, message));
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

/** What is not a JSON object becomes the message. */
function parseLine(text: string): Record<string, unknown> {
  const line = guard(ignore, "The log", () => JSON.parse(text));
  return typeof line === "object" && line !== null ? line : { msg: text };
}

/** The last `count` lines, or those after an earlier call's `cursor`. */
export async function readLog(
  store: Store = processStore(),
  { after, count = 100 }: { after?: string; count?: number } = {},
): Promise<{ lines: LogLine[]; cursor: string | undefined }> {
  const read = await store.read(LOG_STREAM, after, count);
  return { lines: read.map(({ text }) => parseLine(text) as LogLine), cursor: read.at(-1)?.id ?? after };
}
