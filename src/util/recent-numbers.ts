/** The numbers of the last moments. They are kept in order, as each frame adds one and asks for a percentile. */
export class RecentNumbers {
  /** Smallest first. */
  readonly sorted: number[] = [];
  /** Oldest first. */
  private readonly samples: { at: number; value: number }[] = [];

  /** However old they are it keeps the `fewest`, and however new no more than the `most`. */
  constructor(
    private readonly windowMs: number,
    private readonly fewest: number,
    private readonly most: number,
  ) {}

  get oldestAt(): number {
    return this.samples[0].at;
  }

  add(value: number, now: number): void {
    const { samples, sorted } = this;
    samples.push({ at: now, value });
    let at = sorted.length;
    for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1];
    sorted[at] = value;
    while (samples.length > this.most || (samples.length > this.fewest && samples[0].at < now - this.windowMs)) {
      sorted.splice(sorted.indexOf(samples[0].value), 1);
      samples.shift();
    }
  }
}
