/** Where parts plug into each other. Listeners are the library's own, run in the order added, and are never removed. */
export class Hook<Values extends unknown[] = []> {
  private readonly listeners: ((...values: Values) => void)[] = [];

  get used(): boolean {
    return this.listeners.length > 0;
  }

  add(listener: (...values: Values) => void): void {
    this.listeners.push(listener);
  }

  emit(...values: Values): void {
    const { listeners } = this;
    for (let i = 0; i < listeners.length; i++) listeners[i](...values);
  }
}
