import { malformed } from "../errors.js";

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);
const single = new Float32Array(1);
const singleWord = new Int32Array(single.buffer);
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const shortText = new Uint8Array(1024);
const PADDING = 8;

/** What values from a client are held to. */
export interface ValueLimits {
  readonly length: number;
  readonly depth: number;
  readonly items: number;
  readonly finite: boolean;
  /** Whether a type's range and `max` may be passed, as by a server of another version. */
  readonly lenient?: boolean;
}

/** The server's own values are limited only so far that recursion stays within the stack. */
export const TRUSTED: ValueLimits = { length: Infinity, depth: 500, items: Infinity, finite: false };
export const LENIENT: ValueLimits = { ...TRUSTED, lenient: true };

/** Reads what `BitWriter` wrote, and throws a protocol error on anything else. Meant to be reused. */
export class BitReader {
  /** How many composites deep the value being read is. */
  depth = 0;
  /** The entries and members that have been read since `reset`. */
  items = 0;
  /** Set while nobody else has the snapshot that is being patched, so that the next one may take over its lists. */
  usesUp = false;
  // A padded copy of the input, so that any position can be read as one 32-bit load.
  private buffer = new Uint8Array(256);
  private view = new DataView(this.buffer.buffer);
  private position = 0;
  private end = 0;

  constructor(readonly limits: ValueLimits = TRUSTED) {}

  reset(bytes: Uint8Array, length = bytes.length): this {
    if (length + PADDING > this.buffer.length) {
      this.buffer = new Uint8Array(Math.ceil(length * 1.5) + PADDING);
      this.view = new DataView(this.buffer.buffer);
    }
    if (length === bytes.length) this.buffer.set(bytes);
    else for (let i = 0; i < length; i++) this.buffer[i] = bytes[i];
    this.position = this.depth = this.items = 0;
    this.end = length * 8;
    return this;
  }

  /** Bits left. */
  get remaining(): number {
    return this.end - this.position;
  }

  /** Up to 25 bits. */
  bits(count: number): number {
    const value = this.peek() & ~(-1 << count);
    this.skip(count);
    return value;
  }

  flag(): boolean {
    return this.bits(1) === 1;
  }

  small(): number {
    const word = this.peek();
    if ((word & 0x1fff) === 0) return this.longCode();
    const zeros = 31 - Math.clz32(word & -word);
    this.skip(2 * zeros + 1);
    return ((word >>> (zeros + 1)) & ~(-1 << zeros)) + (1 << zeros) - 1;
  }

  wide(count: number): number {
    return count <= 24 ? this.bits(count) : this.bits(24) + this.wide(count - 24) * 2 ** 24;
  }

  uint(): number {
    const width = this.small();
    if (width > 53) malformed("a number is too large");
    return width < 2 ? width : this.wide(width - 1) + (width < 31 ? 1 << (width - 1) : 2 ** (width - 1));
  }

  int(): number {
    const size = this.uint();
    return size !== 0 && this.flag() ? -size : size;
  }

  /** How many items follow. Checked against the input that is left, so it is safe to allocate by. */
  count(bitsEach: number): number {
    const count = this.uint();
    if (count * bitsEach > this.remaining) malformed("a length is larger than the frame");
    return count;
  }

  float32(): number {
    singleWord[0] = this.word();
    return single[0];
  }

  float64(): number {
    doubleWords[0] = this.word();
    doubleWords[1] = this.word();
    return double[0];
  }

  /** Fills `target[start]` up to `target[end]`. */
  bytes(target: Uint8Array, start = 0, end = target.length): Uint8Array {
    for (let i = start; i < end; i++) target[i] = this.bits(8);
    return target;
  }

  string(): string {
    const length = this.count(8);
    return decoder.decode(
      this.bytes(length <= shortText.length ? shortText.subarray(0, length) : new Uint8Array(length)),
    );
  }

  align(): void {
    this.skip(-this.position & 7);
  }

  /** The next 25 bits, and unspecified ones above them. */
  peek(): number {
    return this.view.getInt32(this.position >>> 3, true) >> (this.position & 7);
  }

  seek(position: number): void {
    this.position = position;
  }

  skip(count: number): void {
    this.position += count;
    if (this.position > this.end) malformed("the frame is cut short");
  }

  private word(): number {
    return this.bits(16) | (this.bits(16) << 16);
  }

  private longCode(): number {
    let zeros = 0;
    while (!this.flag()) if (++zeros > 30) malformed("a number is too large");
    return (this.wide(zeros) + 2 ** zeros - 1) | 0;
  }
}
