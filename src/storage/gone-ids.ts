/** The IDs of the rows that storage has yet to delete. */
export class GoneIDs {
  private waiting: number[] = [];
  private taken: number[] = [];

  add(id: number): void {
    this.waiting.push(id);
  }

  /** For a commit. */
  take(): number[] {
    [this.taken, this.waiting] = [this.waiting, []];
    return this.taken;
  }

  /** That commit may not have been stored. */
  retry(): void {
    this.waiting = this.taken.concat(this.waiting);
  }
}
