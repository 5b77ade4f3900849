import { callbackFailed, checkOption, guard, type Report } from "../../errors.js";

export type BeginningEvent = "create" | "load";

/** The `create` and `load` events, of which a world has one, once. */
export class Beginning {
  begun = false;
  private readonly listeners = new Set<{ name: BeginningEvent; listener: () => unknown }>();

  constructor(private readonly report: Report) {}

  on(name: BeginningEvent, listener: () => unknown): () => void {
    checkOption(
      !this.begun,
      `This world has begun, so a "${name}" listener would never run: add it before persist, serve or the first tick`,
    );
    const subscription = { name, listener };
    this.listeners.add(subscription);
    return () => void this.listeners.delete(subscription);
  }

  /** For a world that is not saved. */
  create(): void {
    if (this.begun) return;
    for (const listener of this.take("create")) guard(this.report, 'A "create" listener', listener);
  }

  /** Rejects if a listener fails, as half a world must not be stored. */
  async run(name: BeginningEvent): Promise<void> {
    try {
      for (const listener of this.take(name)) await listener();
    } catch (cause) {
      throw callbackFailed(`A "${name}" listener`, cause);
    }
  }

  private take(name: BeginningEvent): (() => unknown)[] {
    this.begun = true;
    return [...this.listeners].filter((each) => each.name === name).map(({ listener }) => listener);
  }
}
