/** A queue of numbered items by score, highest first. Filling it is linear, and only what is taken gets sorted. */
export class Heap {
  private readonly items: number[] = [];
  private readonly scores: number[] = [];
  private count = 0;
  private ordered = false;

  clear(): void {
    this.count = 0;
    this.ordered = false;
  }

  add(item: number, score: number): void {
    this.items[this.count] = item;
    this.scores[this.count++] = score;
  }

  /** −1 when there is none left. */
  take(): number {
    if (this.count === 0) return -1;
    if (!this.ordered)
      for (let at = (this.count >> 1) - 1; at >= 0; at--) this.sink(at, this.items[at], this.scores[at]);
    this.ordered = true;
    const best = this.items[0];
    this.count--;
    this.sink(0, this.items[this.count], this.scores[this.count]);
    return best;
  }

  private sink(at: number, item: number, score: number): void {
    const { items, scores, count } = this;
    for (let child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
      if (child + 1 < count && scores[child + 1] > scores[child]) child++;
      if (scores[child] <= score) break;
      items[at] = items[child];
      scores[at] = scores[child];
    }
    items[at] = item;
    scores[at] = score;
  }
}
