import { checkKeys, checkOption } from "../../errors.js";
import { DEFAULT_LIMITS } from "../../transport/limits.js";

export interface FireflyLimits {
  /** Open sockets. */
  peers: number;
  /** The largest payload from a client. */
  messageBytes: number;
  /** A client's packets, averaged over five seconds. */
  perSecond: number;
  /** How long a packet may take, from its first byte to its last. */
  packetMs: number;
  /** How long a client may go between packets. Unlimited by default, as Firefly has no heartbeat. */
  silenceMs: number;
  /** One client's commands that are still running, or whose replies wait behind one that is. */
  pendingCalls: number;
  /** How long an async command may hold up later replies. */
  commandMs: number;
  /** Bytes waiting to be sent to one client, and how long they may go without moving. */
  queuedBytes: number;
  queuedMs: number;
}

export function settleFireflyLimits(given: Partial<FireflyLimits> = {}): FireflyLimits {
  const { peers, messageBytes, perSecond, pendingCalls, queuedBytes } = DEFAULT_LIMITS;
  const times = { packetMs: 10_000, silenceMs: Infinity, commandMs: 30_000, queuedMs: 60_000 };
  const limits = { peers, messageBytes, perSecond, pendingCalls, queuedBytes, ...times };
  checkKeys("limits", given, Object.keys(limits));
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    checkOption(typeof value === "number" && value > 0, `limits.${name} must be a number above 0`);
    limits[name as keyof FireflyLimits] = value;
  }
  return limits;
}
