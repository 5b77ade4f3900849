/** Runs the jobs that share a key one after another, so that each sees the results of those before it. */
export class Turns {
  private readonly last = new Map<string, Promise<unknown>>();

  take<T>(key: string, job: () => Promise<T>): Promise<T> {
    const turn = (this.last.get(key) ?? Promise.resolve()).then(job, job);
    this.last.set(key, turn);
    return turn.finally(() => this.last.get(key) === turn && this.last.delete(key));
  }
}
