/** Frames that wait for an earlier one. Any further ahead are left to the socket. */
const MOST_AHEAD = 64;

/** Takes each frame once and in order, from whichever lane has it first. */
export class FrameOrder {
  /** How many have been passed on, and how many the socket has brought. */
  taken = 0;
  fromSocket = 0;
  private readonly ahead = new Map<number, Uint8Array>();

  constructor(private readonly pass: (frame: Uint8Array) => void) {}

  addFromSocket(frame: Uint8Array): void {
    this.add(this.fromSocket++, frame);
  }

  add(number: number, frame: Uint8Array): void {
    const { ahead } = this;
    if (number !== this.taken) {
      // The lane may reuse its bytes.
      if (number > this.taken && number <= this.taken + MOST_AHEAD && !ahead.has(number))
        ahead.set(number, new Uint8Array(frame));
      return;
    }
    for (let next: Uint8Array | undefined = frame; next; next = ahead.get(this.taken)) {
      ahead.delete(this.taken++);
      this.pass(next);
    }
  }
}
