import { BitWriter } from "../../codec/bit-writer.js";
import { fitted } from "../../util/arrays.js";

/** It is emptied when it has grown past this many bits, and so many for each object. */
const SPARE_BITS = 8 * 4 * 2 ** 20;
const BITS_PER_OBJECT = 8 * 64;

/** The arrivals of resting objects as they were last encoded, so that a join need only copy them. */
export class ArrivalCache {
  private readonly bits = new BitWriter(4);
  /** By object index: where its arrival starts and ends, and the tick that it is of, or 0. */
  private bounds = new Int32Array();
  private ticks = new Float64Array();

  /** Copies an object's arrival, unless it has changed since that was kept. */
  copy(writer: BitWriter, index: number, stamp: number): boolean {
    if (!(stamp <= this.ticks[index])) return false;
    writer.copy(this.bits, this.bounds[2 * index], this.bounds[2 * index + 1] - this.bounds[2 * index]);
    return true;
  }

  /** Keeps what has been written since `start`. */
  keep(writer: BitWriter, start: number, index: number, { tick, objects }: { tick: number; objects: unknown[] }): void {
    const { bits } = this;
    const length = writer.length - start;
    const most = Math.min(SPARE_BITS + BITS_PER_OBJECT * objects.length, 2 ** 30);
    if (length > most / 2) return;
    if (bits.length + length > most) {
      bits.reset();
      this.ticks.fill(0);
    }
    this.bounds = fitted(this.bounds, 2 * index + 1);
    this.ticks = fitted(this.ticks, index);
    this.ticks[index] = tick;
    this.bounds[2 * index] = bits.length;
    writer.settle();
    bits.copy(writer, start, length);
    bits.settle();
    this.bounds[2 * index + 1] = bits.length;
  }
}
