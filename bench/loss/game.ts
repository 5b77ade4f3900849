import { message, Synchronisable, sync, t, toClient, toServer } from "synchronisable";

export interface Trial {
  loss: number;
  lane: boolean;
  frameBytes: number;
  clients: number;
  seconds: number;
}

/** The namespace is the benchmark's own, so no other program can have these. */
export const HOST = "10.9.0.1";
export const PORT = 8080;

/** Both sides are on one machine, and read one clock. */
export const now = (): number => Number(process.hrtime.bigint() / 1000n) / 1000;

export class Beacon extends Synchronisable {
  @sync(toClient, t.number()) madeAt = 0;
  @sync(toClient, t.bytes()) noise = new Uint8Array();
}

export class Pad extends Synchronisable {
  @sync(toServer, t.number()) pressedAt = 0;
}

export const classes = { Beacon, Pad };
/** Answers with the server's figures since the last time. */
export const messages = { lap: message(undefined, t.record(t.number())) };

export function percentile99(values: number[]): number {
  return values.sort((a, b) => a - b)[Math.floor(values.length * 0.99)] ?? 0;
}
