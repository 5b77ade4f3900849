const EMPTY: Buffer = Buffer.alloc(0);

/** Cuts a stream into packets that start with a header of a fixed size, in time linear in the bytes. */
export class PacketReader {
  /** The start of a packet that spans chunks. It grows as bytes come, so that claiming a size reserves no memory. */
  private held = EMPTY;
  private filled = 0;
  /** The size of the present packet, or 0 until its header is whole. */
  private size = 0;

  constructor(
    private readonly headerBytes: number,
    /** Gives the size of a packet, header included, or throws to refuse it. */
    private readonly measure: (header: Buffer) => number,
  ) {}

  /** Whether a packet has begun and not ended. */
  get partial(): boolean {
    return this.filled > 0;
  }

  /** Yields the packets that `chunk` completes. Their bytes are never reused. */
  *read(chunk: Buffer): Generator<Buffer> {
    for (let at = 0; at < chunk.length; ) {
      if (this.filled === 0 && chunk.length - at >= this.headerBytes) {
        const size = this.measure(chunk.subarray(at, at + this.headerBytes));
        if (at + size <= chunk.length) {
          yield chunk.subarray(at, at + size);
          at += size;
          continue;
        }
        this.size = size;
      }
      at += this.hold(chunk.subarray(at), this.size || this.headerBytes);
      if (this.size === 0 && this.filled === this.headerBytes) this.size = this.measure(this.held);
      if (this.filled === this.size) {
        const packet = this.held;
        this.held = EMPTY;
        this.filled = this.size = 0;
        yield packet;
      }
    }
  }

  /** Takes bytes until `goal` are held, and returns how many it took. */
  private hold(bytes: Buffer, goal: number): number {
    const count = Math.min(bytes.length, goal - this.filled);
    if (this.filled + count > this.held.length) {
      const grown = Buffer.allocUnsafe(Math.min(goal, 2 * (this.filled + count)));
      this.held.copy(grown, 0, 0, this.filled);
      this.held = grown;
    }
    this.filled += bytes.copy(this.held, this.filled, 0, count);
    return count;
  }
}
