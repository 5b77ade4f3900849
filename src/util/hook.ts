/** Where parts plug into each other. Listeners are the library's own, run in the order added, and are never removed. */
export class Hook<Values extends [unknown?, unknown?, unknown?] = []> {
  private readonly listeners: ((...values: Values) => void)[] = [];

  get used(): boolean {
    return this.listeners.length > 0;
  }

  add(listener: (...values: Values) => void): void {
    this.listeners.push(listener);
  }

  emit(...values: Values): void;
  // Spelt out, as a list of arguments would be garbage at every tick.
  emit(first?: unknown, second?: unknown, third?: unknown): void {
    const listeners = this.listeners as ((...values: unknown[]) => void)[];
    for (let i = 0; i < listeners.length; i++) listeners[i](first, second, third);
  }
}
