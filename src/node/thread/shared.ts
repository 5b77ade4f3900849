import type { AddressInfo } from "node:net";
import type { MessagePort } from "node:worker_threads";
import type { CompressionOptions } from "../../transport/compression.js";
import type { ListenerConfig } from "../transports/transport.js";

export interface WorkerData {
  config: ListenerConfig;
  /** The filters that run in the worker. */
  compressions: CompressionOptions[];
  tickMs: number;
  port: MessagePort;
  /** By `Cell`. */
  cells: Int32Array;
}

/** The numbers in shared memory. */
export const Cell = {
  /** Bytes of buffers that the worker has posted and the game thread has not read. */
  unread: 0,
  /** When ticks are due: `now()` modulo `tickMs`, in microseconds. */
  phase: 1,
} as const;

/** The worker's one answer to being started. */
export type Started = { address: AddressInfo } | { failure: string };

/** They go in line with the batches, and mean what they do on a `Listener`. */
export type Order = "stop" | "close";

const origin = Number(process.hrtime.bigint()) / 1e6 - performance.now();

/** Milliseconds on a clock that both threads agree on. */
export const now = (): number => origin + performance.now();
