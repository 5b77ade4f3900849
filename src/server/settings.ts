import { checkKeys, checkOption } from "../errors.js";
import { type Clock, systemClock } from "../protocol/clock.js";
import { DEFAULT_LIMITS, type Limits } from "../protocol/limits.js";
import type { Classes } from "../schema/registry.js";

export interface WorldOptions {
  classes?: Classes;
  /** Ticks a second. Default 30. */
  tickRate?: number;
  /** Sends a second. It must divide `tickRate`, which is also its default. */
  sendRate?: number;
  clock?: Clock;
  limits?: Partial<Limits>;
}

export interface Settings {
  tickRate: number;
  ticksPerSend: number;
  clock: Clock;
  limits: Limits;
}

export function settle(options: WorldOptions): Settings {
  checkKeys("new World", options, ["classes", "tickRate", "sendRate", "clock", "limits"]);
  const { tickRate = 30, sendRate = tickRate, clock = systemClock } = options;
  checkOption(tickRate > 0 && tickRate <= 1000, `tickRate must be above 0 and at most 1000, not ${tickRate}`);
  const ticksPerSend = Math.round(tickRate / sendRate);
  checkOption(
    ticksPerSend >= 1 && Math.abs(ticksPerSend * sendRate - tickRate) < 1e-9,
    `sendRate ${sendRate} must divide tickRate ${tickRate}: uneven gaps between sends nearly triple the bytes`,
  );
  return { tickRate, ticksPerSend, clock, limits: settleLimits(options.limits) };
}

export function settleLimits(given: Partial<Limits> = {}): Limits {
  checkKeys("limits", given, Object.keys(DEFAULT_LIMITS));
  const limits = { ...DEFAULT_LIMITS };
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    checkOption(typeof value === "number" && value > 0, `limits.${name} must be a number above 0`);
    limits[name as keyof Limits] = value;
  }
  return limits;
}
