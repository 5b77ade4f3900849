import type { AddressInfo } from "node:net";
import { MessageChannel, type Worker } from "node:worker_threads";
import { explain, SyncError } from "../../errors.js";
import type { Host } from "../../server/host.js";
import { type CompressionOptions, optionsOfCompression } from "../../transport/compression.js";
import type { Filter } from "../../transport/filter.js";
import { type Accept, CLOSE_MS, type Listener, type ListenerConfig } from "../transports/transport.js";
import { Relay } from "./relay.js";
import type { Started, WorkerData } from "./shared.js";
import { startWorker } from "./start.js";

/** The least time from one start of a worker to the next. */
const RESTART_MS = 500;

/** Code cannot cross to a thread, so only the built-in filters at the socket's end of the list can move. */
export function divideFilters(filters: readonly Filter[]): { here: Filter[]; there: CompressionOptions[] } {
  const cut = filters.findLastIndex((filter) => !optionsOfCompression.has(filter)) + 1;
  return {
    here: filters.slice(0, cut),
    there: filters.slice(cut).map((filter) => optionsOfCompression.get(filter) as CompressionOptions),
  };
}

function spawn(workerData: WorkerData): Worker {
  return startWorker(import.meta.url, "worker", { workerData, transferList: [workerData.port] });
}

/** A listener in a worker, which it replaces on the same port whenever it dies. */
class Supervisor implements Listener {
  private bound: AddressInfo | null = null;
  private current!: { worker: Worker; relay: Relay; exited: Promise<unknown> };
  private stopped = false;
  private restart: NodeJS.Timeout | undefined;

  constructor(
    private readonly config: ListenerConfig,
    private readonly compressions: CompressionOptions[],
    private readonly host: Host,
    private readonly accept: Accept,
  ) {}

  address(): AddressInfo | null {
    return this.bound;
  }

  /** Resolves when the worker listens, and rejects when it has exited without. */
  start(): Promise<void> {
    const { compressions, host } = this;
    const { tickMs } = host;
    const { port1, port2 } = new MessageChannel();
    const config = { ...this.config, port: this.bound?.port ?? this.config.port };
    const cells = new Int32Array(new SharedArrayBuffer(8));
    const worker = spawn({ config, compressions, tickMs, port: port2, cells });
    const relay = new Relay(port1, cells, tickMs, this.accept);
    this.current = { worker, relay, exited: new Promise((resolve) => worker.once("exit", resolve)) };
    const unhook = tickMs > 0 ? host.beforeTick?.((lateMs) => relay.beforeTick(lateMs)) : undefined;
    const startedAt = performance.now();
    return new Promise((resolve, reject) => {
      let failure: string | undefined;
      let cause: unknown;
      let listening = false;
      worker.once("message", (started: Started) => {
        if ("failure" in started) {
          failure = started.failure;
          void worker.terminate();
        } else {
          this.bound = started.address;
          listening = true;
          resolve();
        }
      });
      worker.on("error", (error) => {
        cause = error;
      });
      worker.once("exit", (code) => {
        unhook?.();
        relay.end();
        const why = cause ? explain(cause) : `exit code ${code}`;
        const error = listening
          ? new SyncError("worker-crashed", `The I/O thread died and is being restarted: ${why}`, { cause })
          : new SyncError("listen-failed", failure ?? `The I/O thread could not start: ${why}`, { cause });
        if (this.bound) this.replace(error, startedAt + RESTART_MS - performance.now());
        else reject(error);
      });
    });
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.restart);
    this.current.relay.order("stop");
  }

  async close(): Promise<void> {
    const { worker, relay, exited } = this.current;
    relay.order("close");
    // The worker keeps the deadline itself, unless it hangs.
    const timer = setTimeout(() => worker.terminate(), 1.5 * CLOSE_MS);
    await exited;
    clearTimeout(timer);
  }

  private replace(error: SyncError, waitMs: number): void {
    if (this.stopped) return;
    this.restart = setTimeout(() => this.start(), Math.max(0, waitMs));
    this.host.report(error);
  }
}

/** As `listen`, with the sockets on a thread of their own. */
export async function listenInWorker(
  config: ListenerConfig,
  compressions: CompressionOptions[],
  host: Host,
  accept: Accept,
): Promise<Listener> {
  const supervisor = new Supervisor(config, compressions, host, accept);
  await supervisor.start();
  return supervisor;
}
