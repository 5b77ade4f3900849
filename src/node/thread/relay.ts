import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { SyncError } from "../../errors.js";
import type { Close } from "../../protocol/handshake.js";
import type { Link, LinkHandlers, LinkInfo } from "../../transport/link.js";
import type { Accept } from "../transports/transport.js";
import { type Batch, Batcher, fromJson, Kind, NOTHING } from "./batch.js";
import { Cell, now, type Order } from "./shared.js";

/** What is sent between ticks, such as pings and late replies, goes in at most this many batches a tick. */
const STRAY_BATCHES = 3;

/** The game thread's stand-in for a link of the worker's. */
class RelayedLink implements Link {
  handlers: LinkHandlers | undefined;
  arrivedAt = 0;
  open = true;

  constructor(
    private readonly relay: Relay,
    readonly id: number,
    readonly info: LinkInfo,
    readonly gone: () => void,
  ) {}

  get waitedMs(): number {
    return now() - this.arrivedAt;
  }

  send(bytes: Uint8Array): void {
    if (this.open) this.relay.add(Kind.packet, this.id, bytes);
  }

  close(): void {
    if (!this.open) return;
    this.relay.add(Kind.close, this.id, NOTHING);
    this.relay.forget(this);
    queueMicrotask(() => this.handlers?.close());
  }

  listen(handlers: LinkHandlers): void {
    this.handlers = handlers;
  }
}

/** The game thread's end of one worker: it turns batches into links, and back. */
export class Relay {
  private readonly batcher: Batcher;
  private readonly links = new Map<number, RelayedLink>();
  private accepting = true;
  private scheduled = false;
  private timer: NodeJS.Timeout | undefined;
  private postedAt = 0;

  constructor(
    private readonly port: MessagePort,
    private readonly cells: Int32Array,
    private readonly tickMs: number,
    private readonly accept: Accept,
  ) {
    this.batcher = new Batcher(port);
    port.on("message", (batch) => this.read(batch));
  }

  /** Takes in what has been posted, tells the worker when ticks fall, and posts this one's packets when it is over. */
  beforeTick(lateMs: number): void {
    Atomics.store(this.cells, Cell.phase, 1000 * ((now() - lateMs) % this.tickMs));
    this.scheduled = true;
    queueMicrotask(this.post);
    // A flood could keep the port from ever being empty.
    for (let due = Atomics.load(this.cells, Cell.unread); due > 0; ) {
      const batch: Batch | undefined = receiveMessageOnPort(this.port)?.message;
      if (!batch) break;
      due -= batch.buffer.byteLength;
      this.read(batch);
    }
  }

  add(kind: number, id: number, bytes: Uint8Array): void {
    this.batcher.add(kind, id, bytes);
    if (this.scheduled) return;
    this.scheduled = true;
    const wait = this.postedAt + this.tickMs / STRAY_BATCHES - now();
    if (wait > 0) this.timer = setTimeout(this.post, wait);
    else queueMicrotask(this.post);
  }

  order(order: Order): void {
    this.accepting = false;
    this.post();
    this.port.postMessage(order);
  }

  forget(link: RelayedLink): void {
    link.open = false;
    this.links.delete(link.id);
    link.gone();
  }

  /** The worker has gone, and its sockets with it. */
  end(): void {
    clearTimeout(this.timer);
    this.accepting = false;
    this.port.close();
    for (const link of this.links.values()) this.lose(link);
  }

  private readonly post = (): void => {
    clearTimeout(this.timer);
    this.scheduled = false;
    if (this.batcher.length > 0) this.postedAt = now();
    this.batcher.post();
  };

  private read(batch: Batch): void {
    Atomics.sub(this.cells, Cell.unread, batch.buffer.byteLength);
    Atomics.notify(this.cells, Cell.unread);
    this.batcher.read(batch, this.deliver);
  }

  private readonly deliver = (kind: number, id: number, bytes: Uint8Array, time: number): void => {
    const link = this.links.get(id);
    if (!link) {
      if (kind === Kind.open) this.open(id, fromJson(bytes));
    } else if (kind === Kind.packet) {
      link.arrivedAt = time;
      link.handlers?.message(bytes);
    } else if (kind === Kind.close) {
      this.lose(link);
    } else if (link.handlers?.fail) {
      const { code, message } = fromJson<Close>(bytes);
      link.handlers.fail(new SyncError(code, message));
    } else {
      link.close();
    }
  };

  private open(id: number, info: LinkInfo): void {
    if (!this.accepting) {
      this.add(Kind.close, id, NOTHING);
      return;
    }
    let gone!: () => void;
    const closed = new Promise<void>((resolve) => {
      gone = resolve;
    });
    const link = new RelayedLink(this, id, info, gone);
    this.links.set(id, link);
    this.accept(link, closed);
  }

  private lose(link: RelayedLink): void {
    this.forget(link);
    link.handlers?.close();
  }
}
