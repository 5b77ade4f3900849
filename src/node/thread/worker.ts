/* The I/O thread's program: an ordinary listener, whose links it relays to the game thread. */
import { parentPort, workerData } from "node:worker_threads";
import { explain } from "../../errors.js";
import { compression } from "../../transport/compression.js";
import { FILTER_BYTES, filtered } from "../../transport/filter.js";
import type { Link } from "../../transport/link.js";
import { listen } from "../listen.js";
import type { Listener } from "../transports/transport.js";
import { type Batch, Batcher, FULL_BYTES, Kind, NOTHING, toJson } from "./batch.js";
import { Cell, now, type Order, type Started, type WorkerData } from "./shared.js";

/** How long before a tick its batch is posted. The timers of both threads are good to about a millisecond. */
const LEAD_MS = 3;
const UNREAD_BYTES = 8 * 1024 * 1024;

const { config, compressions, tickMs, port, cells } = workerData as WorkerData;
const filters = compressions.map((options) => compression(options));
const batcher = new Batcher(port);
const links = new Map<number, Link>();
let lastID = 0;
let scheduled = false;

function post(): void {
  Atomics.add(cells, Cell.unread, batcher.capacity);
  batcher.post();
  // While the game thread is stalled this one stands still too, and TCP holds the senders back.
  for (
    let unread = Atomics.load(cells, Cell.unread);
    unread > UNREAD_BYTES;
    unread = Atomics.load(cells, Cell.unread)
  ) {
    Atomics.wait(cells, Cell.unread, unread);
  }
}

function postScheduled(): void {
  scheduled = false;
  post();
}

function relay(kind: number, id: number, bytes: Uint8Array): void {
  const time = now();
  batcher.add(kind, id, bytes, time);
  if (batcher.length >= FULL_BYTES) post();
  if (scheduled) return;
  scheduled = true;
  if (tickMs === 0) {
    setImmediate(postScheduled);
  } else {
    const sincePost = (time + Math.min(LEAD_MS, tickMs / 2) - Atomics.load(cells, Cell.phase) / 1000) % tickMs;
    setTimeout(postScheduled, tickMs - sincePost);
  }
}

function accept(socket: Link): void {
  const link = filtered(socket, filters, config.maxBytes - filters.length * FILTER_BYTES);
  lastID = (lastID + 1) >>> 0;
  const id = lastID;
  links.set(id, link);
  relay(Kind.open, id, toJson(link.info ?? {}));
  link.listen({
    message: (bytes) => links.has(id) && relay(Kind.packet, id, bytes),
    fail: ({ code, message }) => relay(Kind.fail, id, toJson({ code, message })),
    close: () => links.delete(id) && relay(Kind.close, id, NOTHING),
  });
}

function carryOut(kind: number, id: number, bytes: Uint8Array): void {
  const link = links.get(id);
  if (kind === Kind.packet) {
    // A copy, since a socket may keep it and the batch's buffer goes back.
    link?.send(Buffer.from(bytes));
  } else {
    links.delete(id);
    link?.close();
  }
}

function obey(listener: Listener, message: Batch | Order): void {
  if (message === "stop") listener.stop();
  else if (message === "close") void listener.close().then(() => process.exit());
  else batcher.read(message, carryOut);
}

listen(config, accept).then(
  (listener) => {
    port.on("message", (message) => obey(listener, message));
    parentPort?.postMessage({ address: listener.address() } as Started);
  },
  (error) => parentPort?.postMessage({ failure: explain(error) } satisfies Started),
);
