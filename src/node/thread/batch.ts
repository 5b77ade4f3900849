/*
 * What crosses between the threads. A batch is one transferred buffer of records:
 *
 *   kind (8 bits), link (32), length (32), time of arrival (a double, towards the game only), then the bytes
 */
import type { MessagePort } from "node:worker_threads";

export const Kind = {
  /** With the link's info, as JSON. */
  open: 1,
  packet: 2,
  close: 3,
  /** With a code and a message, as JSON. */
  fail: 4,
} as const;

const HEADER_BYTES = 17;
const FIRST_BYTES = 16 * 1024;
/** The worker posts a batch this large at once. A buffer more than twice as large is not kept. */
export const FULL_BYTES = 2 * 1024 * 1024;
const POOL_SIZE = 8;
export const NOTHING = new Uint8Array(0);

export interface Batch {
  buffer: ArrayBuffer;
  length: number;
  /** The receiver's own buffers, which have been read and come home. */
  returned: ArrayBuffer[];
}

export type RecordHandler = (kind: number, link: number, bytes: Uint8Array, time: number) => void;

/** One thread's end: it packs what goes out and unpacks what comes in. */
export class Batcher {
  length = 0;
  private bytes = NOTHING;
  private view = new DataView(NOTHING.buffer);
  private readonly pool: ArrayBuffer[] = [];
  private borrowed: ArrayBuffer[] = [];

  constructor(private readonly port: MessagePort) {}

  /** The size of the buffer that `post` would send. */
  get capacity(): number {
    return this.bytes.length;
  }

  add(kind: number, link: number, bytes: Uint8Array, time = 0): void {
    const at = this.length;
    const end = at + HEADER_BYTES + bytes.length;
    if (end > this.bytes.length) this.grow(end);
    this.view.setUint8(at, kind);
    this.view.setUint32(at + 1, link, true);
    this.view.setUint32(at + 5, bytes.length, true);
    this.view.setFloat64(at + 9, time, true);
    this.bytes.set(bytes, at + HEADER_BYTES);
    this.length = end;
  }

  post(): void {
    if (this.length === 0) return;
    const batch: Batch = { buffer: this.bytes.buffer, length: this.length, returned: this.borrowed };
    this.port.postMessage(batch, [batch.buffer, ...batch.returned]);
    this.bytes = NOTHING;
    this.length = 0;
    this.borrowed = [];
  }

  /** The bytes given to `handle` are views, which are good until it returns. */
  read({ buffer, length, returned }: Batch, handle: RecordHandler): void {
    this.pool.push(...returned.slice(0, POOL_SIZE - this.pool.length));
    const view = new DataView(buffer);
    for (let at = 0; at < length; ) {
      const bytes = new Uint8Array(buffer, at + HEADER_BYTES, view.getUint32(at + 5, true));
      handle(view.getUint8(at), view.getUint32(at + 1, true), bytes, view.getFloat64(at + 9, true));
      at += HEADER_BYTES + bytes.length;
    }
    if (this.borrowed.length < POOL_SIZE && buffer.byteLength <= 2 * FULL_BYTES) this.borrowed.push(buffer);
  }

  private grow(needed: number): void {
    const index = this.pool.findIndex((buffer) => buffer.byteLength >= needed);
    const buffer = index < 0 ? new ArrayBuffer(Math.max(FIRST_BYTES, 2 * needed)) : this.pool.splice(index, 1)[0];
    const larger = new Uint8Array(buffer);
    larger.set(this.bytes.subarray(0, this.length));
    this.bytes = larger;
    this.view = new DataView(buffer);
  }
}

export const toJson = (value: object): Uint8Array => Buffer.from(JSON.stringify(value));
export const fromJson = <T>(bytes: Uint8Array): T => JSON.parse(new TextDecoder().decode(bytes));
