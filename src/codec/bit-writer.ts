const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);
const single = new Float32Array(1);
const singleWord = new Int32Array(single.buffer);
const encoder = new TextEncoder();
const shortText = new Uint8Array(1024);
const KEPT_WORDS = 4096;

/** Packs values into bits, lowest bit first. It grows as needed and is meant to be reused. */
export class BitWriter {
  /** Whole only once settled. */
  words: Int32Array;
  private view: Uint8Array;
  private full = 0;
  /** The word being filled, of which `used` bits are taken. */
  private pending = 0;
  private used = 0;

  constructor(words = 64) {
    this.words = new Int32Array(words);
    this.view = new Uint8Array(this.words.buffer);
  }

  /** Bits written so far. */
  get length(): number {
    return this.full * 32 + this.used;
  }

  /** Starts afresh. Room that one large frame needed is given back. */
  reset(): this {
    if (this.words.length > KEPT_WORDS && this.full * 8 < this.words.length) {
      this.words = new Int32Array(Math.max(KEPT_WORDS, this.full * 2));
      this.view = new Uint8Array(this.words.buffer);
    }
    this.full = this.pending = this.used = 0;
    return this;
  }

  /** Forgets everything after the first `length` bits. */
  truncate(length: number): void {
    this.settle();
    this.full = length >>> 5;
    this.used = length & 31;
    this.pending = this.words[this.full] & ~(-1 << this.used);
  }

  /** Up to 32 bits. `value` must have no higher bit set. */
  bits(value: number, count: number): void {
    const used = this.used;
    const total = used + count;
    if (total < 32) {
      this.pending |= value << used;
      this.used = total;
      return;
    }
    if (this.full + 2 >= this.words.length) this.reserve(1);
    this.words[this.full++] = this.pending | (value << used);
    this.pending = (value >>> 1) >>> (31 - used);
    this.used = total - 32;
  }

  flag(value: boolean): boolean {
    this.bits(value ? 1 : 0, 1);
    return value;
  }

  /** Exponential Golomb code, for numbers below 2³¹ − 1 that are usually tiny: 0 takes 1 bit, 1 and 2 take 3. */
  small(value: number): void {
    const zeros = 31 - Math.clz32(value + 1);
    const code = ((value + 1 - (1 << zeros)) << 1) | 1;
    if (zeros < 16) {
      this.bits(code << zeros, 2 * zeros + 1);
    } else {
      this.bits(0, zeros);
      this.bits(code, zeros + 1);
    }
  }

  /** A whole number in exactly `count` bits, up to 53. */
  wide(value: number, count: number): void {
    if (count > 32) {
      this.bits(value | 0, 32);
      this.bits(Math.floor(value / 2 ** 32), count - 32);
    } else {
      this.bits(value | 0, count);
    }
  }

  /** Any safe integer from zero up: its width, then its bits below the top one. */
  uint(value: number): void {
    const width = widthOf(value);
    this.small(width);
    if (width > 1) this.wide(value - (width < 31 ? 1 << (width - 1) : 2 ** (width - 1)), width - 1);
  }

  int(value: number): void {
    this.uint(Math.abs(value));
    if (value !== 0) this.flag(value < 0);
  }

  float32(value: number): void {
    single[0] = value;
    this.bits(singleWord[0], 32);
  }

  float64(value: number): void {
    double[0] = value;
    this.bits(doubleWords[0], 32);
    this.bits(doubleWords[1], 32);
  }

  /** `bytes[start]` up to `bytes[end]`, with no length in front. */
  bytes(bytes: Uint8Array, start = 0, end = bytes.length): void {
    if (end - start > 64 && this.used % 8 === 0) {
      this.reserve(((end - start) >>> 2) + 1);
      this.settle();
      const at = this.length / 8;
      this.view.set(bytes.subarray(start, end), at);
      this.full = (at + end - start) >>> 2;
      this.used = ((at + end - start) & 3) * 8;
      this.pending = this.words[this.full] & ~(-1 << this.used);
    } else {
      for (let i = start; i < end; i++) this.bits(bytes[i], 8);
    }
  }

  string(value: string): void {
    // For a few letters, calling the encoder costs more than the encoding.
    if (value.length <= 16 && isAscii(value)) {
      this.uint(value.length);
      for (let i = 0; i < value.length; i++) this.bits(value.charCodeAt(i), 8);
      return;
    }
    const short = value.length * 3 <= shortText.length;
    const bytes = short ? shortText : encoder.encode(value);
    const length = short ? encoder.encodeInto(value, bytes).written : bytes.length;
    this.uint(length);
    this.bytes(bytes, 0, length);
  }

  align(): void {
    this.bits(0, -this.used & 7);
  }

  /** Makes everything written so far readable by `copy`. */
  settle(): void {
    this.reserve(0);
    this.words[this.full] = this.pending;
  }

  /** Appends `count` bits of a settled writer. */
  copy(source: BitWriter, start: number, count: number): void {
    const rest = count & 31;
    if (count >= 32) this.copyWords(source.words, start, count >>> 5);
    if (rest !== 0) this.bits(wordAt(source.words, start + count - rest) & ~(-1 << rest), rest);
  }

  /** What was written, as a view that the next write spoils. */
  peek(): Uint8Array {
    this.settle();
    return this.view.subarray(0, (this.length + 7) >>> 3);
  }

  /** A copy of what was written, padded to whole bytes. */
  finish(): Uint8Array {
    this.settle();
    return this.view.slice(0, (this.length + 7) >>> 3);
  }

  /** Appends `count` words, from bit `start` of `source`, which must have one more to spare. */
  copyWords(source: Int32Array, start: number, count: number): void {
    this.reserve(count);
    const { words, used } = this;
    let { full, pending } = this;
    for (let i = 0; i < count; i++) {
      const word = wordAt(source, start + 32 * i);
      words[full++] = pending | (word << used);
      pending = (word >>> 1) >>> (31 - used);
    }
    this.full = full;
    this.pending = pending;
  }

  // Two spare words, so that `settle` and `copy` can look past the end.
  private reserve(words: number): void {
    if (this.full + words + 2 <= this.words.length) return;
    const grown = new Int32Array(2 * (this.full + words + 2));
    grown.set(this.words);
    this.words = grown;
    this.view = new Uint8Array(grown.buffer);
  }
}

function isAscii(text: string): boolean {
  for (let i = 0; i < text.length; i++) if (text.charCodeAt(i) > 127) return false;
  return true;
}

/** The 32 bits from bit `start` on. */
export function wordAt(words: Int32Array, start: number): number {
  return (words[start >>> 5] >>> start) | ((words[(start >>> 5) + 1] << 1) << (31 - (start & 31)));
}

/** How many bits a safe integer from zero up needs. */
export function widthOf(value: number): number {
  return value < 2 ** 32 ? 32 - Math.clz32(value) : 64 - Math.clz32(value / 2 ** 32);
}
