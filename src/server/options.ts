import { checkKeys, checkOption } from "../errors.js";
import type { Messages } from "../schema/decorators/message.js";
import type { PredictedSet } from "../schema/predicted-set.js";
import type { Classes } from "../schema/registry.js";
import { checkVersions, type VersionOptions } from "../schema/versions.js";
import { DEFAULT_LIMITS, type Limits } from "../transport/limits.js";
import { type Clock, systemClock } from "../util/clock.js";
import type { GameAuth } from "./peer.js";
import type { LoginOptions } from "./peers/login.js";
import type { SavingOptions } from "./saving/saving.js";
import type { Interest } from "./visibility/interest.js";

export interface WorldOptions<M extends Messages = Messages, Auth = GameAuth>
  extends LoginOptions<Auth>,
    VersionOptions,
    SavingOptions {
  classes?: Classes;
  messages?: M;
  /** Ticks a second. Default 30. */
  tickRate?: number;
  /** Sends a second. It must divide `tickRate`, which is also its default. */
  sendRate?: number;
  clock?: Clock;
  /** How far back `seenBy` may go. Without it no history is kept. */
  rewindMs?: number;
  /** The classes that are stepped and predicted together. Make it with `predictedSet`. */
  predict?: PredictedSet;
  /** Lets each peer see only what is in its `view`. Make one with `grid`. */
  interest?: Interest;
  limits?: Partial<Limits>;
}

export interface Settings extends LoginOptions, Omit<VersionOptions, "was"> {
  tickRate: number;
  ticksPerSend: number;
  rewindMs: number;
  clock: Clock;
  limits: Limits;
}

export function settle(options: WorldOptions): Settings {
  checkKeys("new World", options, [
    "classes",
    "messages",
    "authenticate",
    "identify",
    "guests",
    "tickRate",
    "sendRate",
    "clock",
    "rewindMs",
    "predict",
    "interest",
    "limits",
    "audiences",
    "was",
    "version",
    "compatibleWith",
  ]);
  checkVersions(options);
  const { tickRate = 30, sendRate = tickRate, clock = systemClock, authenticate, identify, guests } = options;
  checkOption(tickRate > 0 && tickRate <= 1000, `tickRate must be above 0 and at most 1000, not ${tickRate}`);
  checkOption(
    !options.interest || typeof options.interest === "function",
    "interest must be a function, as grid() returns",
  );
  const { rewindMs = 0 } = options;
  checkOption(rewindMs >= 0 && rewindMs <= 10_000, `rewindMs must be between 0 and 10,000, not ${rewindMs}`);
  const ticksPerSend = Math.round(tickRate / sendRate);
  checkOption(
    ticksPerSend >= 1 && Math.abs(ticksPerSend * sendRate - tickRate) < 1e-9,
    `sendRate ${sendRate} must divide tickRate ${tickRate}: uneven gaps between sends nearly triple the bytes`,
  );
  checkOption(!identify || !!authenticate, "identify needs authenticate, or anyone could take over any player");
  return {
    authenticate,
    identify,
    guests,
    version: options.version,
    compatibleWith: options.compatibleWith,
    tickRate,
    ticksPerSend,
    rewindMs,
    clock,
    limits: settleLimits(options.limits),
  };
}

export function settleLimits(given: Partial<Limits> = {}): Limits {
  checkKeys("limits", given, Object.keys(DEFAULT_LIMITS));
  const limits = { ...DEFAULT_LIMITS };
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    checkOption(
      typeof value === "number" && (value > 0 || (value === 0 && name === "resumeMs")),
      `limits.${name} must be a number above 0`,
    );
    limits[name as keyof Limits] = value;
  }
  return limits;
}
