import { checkOption, SyncError } from "../errors.js";
import type { Filter } from "./filter.js";
import type { Link, LinkHandlers, LinkInfo } from "./link.js";
import { type Closing, decodeJson, encodeJson, Packet } from "./packet.js";

/** Returns the packet that goes on. It must not write to the bytes that it is given. */
export type Transform = (bytes: Uint8Array) => Uint8Array | Promise<Uint8Array>;

/** One link's share of a filter. A direction that is left out passes unchanged. */
export interface Transforms {
  send?: Transform;
  receive?: Transform;
}

/** What may wait behind an asynchronous transform, with each packet counted as `ENTRY_BYTES` larger. */
const WAITING_BYTES = 8 * 1024 * 1024;
const ENTRY_BYTES = 128;

/** One direction. It runs one transform at a time, and is synchronous for as long as they are. */
class Pipeline {
  waitingBytes = 0;
  private busy = false;
  private broken = false;
  private waiting: (() => void)[] = [];
  private next = 0;

  constructor(
    private readonly transform: Transform,
    private readonly deliver: (bytes: Uint8Array) => void,
    private readonly failed: (problem: unknown) => void,
  ) {}

  push(bytes: Uint8Array): void {
    if (this.broken) return;
    if (!this.busy) {
      this.run(bytes);
      return;
    }
    this.waitingBytes += bytes.length + ENTRY_BYTES;
    this.waiting.push(() => {
      this.waitingBytes -= bytes.length + ENTRY_BYTES;
      this.push(bytes);
    });
  }

  /** Runs `step` after everything that has been pushed. */
  afterwards(step: () => void): void {
    if (this.busy) this.waiting.push(step);
    else step();
  }

  fail(problem: unknown): void {
    if (this.broken) return;
    this.broken = true;
    this.failed(problem);
  }

  private run(bytes: Uint8Array): void {
    let result: ReturnType<Transform>;
    try {
      result = this.transform(bytes);
    } catch (problem) {
      this.fail(problem);
      return;
    }
    if (result instanceof Promise) void this.await(result);
    else this.pass(result);
  }

  private pass(result: Uint8Array): void {
    if (!ArrayBuffer.isView(result)) this.fail(new TypeError("it returned no bytes"));
    else if (!this.broken) this.deliver(result);
  }

  private async await(result: Promise<Uint8Array>): Promise<void> {
    this.busy = true;
    try {
      this.pass(await result);
    } catch (problem) {
      this.fail(problem);
    }
    this.busy = false;
    while (!this.busy && this.next < this.waiting.length) this.waiting[this.next++]();
    // Not `shift`, which is slow on a long array.
    if (2 * this.next >= this.waiting.length) [this.waiting, this.next] = [this.waiting.slice(this.next), 0];
  }
}

/**
 * Each side's first packet names the filter. It is a close packet, so that a side without the filter reads it as the
 * reason for the end.
 */
class FilteredLink implements Link {
  private handlers: LinkHandlers | undefined;
  private readonly outgoing: Pipeline;
  private readonly incoming: Pipeline;
  private greeted = false;
  private heard = false;
  private closed = false;

  constructor(
    private readonly link: Link,
    private readonly name: string,
    private readonly maxBytes: number,
    open: (maxBytes: number) => Transforms,
  ) {
    // Opened at the first packet, so that an exception ends this link like any other of the filter's.
    let transforms: Transforms | undefined;
    const transform = (way: keyof Transforms, bytes: Uint8Array): ReturnType<Transform> => {
      transforms ??= open(maxBytes);
      return transforms[way] ? transforms[way](bytes) : bytes;
    };
    this.outgoing = new Pipeline(
      (bytes) => transform("send", bytes),
      (bytes) => link.send(bytes),
      // Later, since the game is in the middle of sending.
      (problem) => queueMicrotask(() => this.fail(problem)),
    );
    this.incoming = new Pipeline(
      (bytes) => transform("receive", bytes),
      (bytes) => this.handlers?.message(bytes),
      (problem) => this.fail(problem),
    );
  }

  get info(): LinkInfo | undefined {
    return this.link.info;
  }

  get waitedMs(): number | undefined {
    return this.link.waitedMs;
  }

  send(bytes: Uint8Array): void {
    if (!this.greeted) {
      this.greeted = true;
      const message = `The other side has the filter "${this.name}", and this side does not`;
      this.link.send(encodeJson(Packet.close, { code: "filter-mismatch", message, filter: this.name }));
    }
    this.outgoing.push(bytes);
  }

  close(): void {
    this.closed = true;
    this.outgoing.afterwards(() => this.link.close());
  }

  listen(handlers: LinkHandlers): void {
    this.handlers = handlers;
    this.link.listen({
      message: (bytes) => this.receive(bytes),
      fail: (error) => this.incoming.afterwards(() => this.incoming.fail(error)),
      close: () => this.incoming.afterwards(() => handlers.close()),
    });
  }

  private receive(bytes: Uint8Array): void {
    if (this.closed) return;
    if (!this.heard) {
      this.heard = true;
      if (filterNamedBy(bytes) === this.name) return;
      const message = `This side has the filter "${this.name}", and the other does not, or not in the same place`;
      this.incoming.fail(new SyncError("filter-mismatch", message));
    } else if (this.incoming.waitingBytes > WAITING_BYTES + this.maxBytes) {
      this.incoming.fail(new SyncError("queue-full", `Packets came faster than the filter "${this.name}" took them`));
    } else {
      // A copy, since the link may reuse its bytes before an asynchronous transform has read them.
      this.incoming.push(new Uint8Array(bytes));
    }
  }

  private fail(cause: unknown): void {
    // The other side is told the message, so a filter's own text stays in `cause`.
    const error =
      cause instanceof SyncError ? cause : new SyncError("filter-failed", `The filter "${this.name}" threw`, { cause });
    if (this.handlers?.fail) this.handlers.fail(error);
    else this.close();
  }
}

function filterNamedBy(bytes: Uint8Array): string | undefined {
  try {
    return bytes[0] === Packet.close ? decodeJson<Closing>(bytes).filter : undefined;
  } catch {
    return undefined;
  }
}

/** Makes a filter that keeps packets in order and checks that the other side has it too. `open` runs once for each link. */
export function filter(name: string, open: (maxBytes: number) => Transforms): Filter {
  checkOption(typeof name === "string" && typeof open === "function", "filter takes a name and a function");
  return (link, maxBytes) => new FilteredLink(link, name, maxBytes, open);
}
