import { checkOption, guard, type Report, type SyncError } from "../errors.js";

type Listener = (...values: never[]) => unknown;

const NONE: readonly Promise<unknown>[] = [];

/** Named events whose listeners cannot harm each other. */
export class Events<Listeners extends { [Name in keyof Listeners]: Listener } & { error(error: SyncError): unknown }> {
  private readonly lists = new Map<keyof Listeners, Set<{ listener: Listener; serial: number }>>();
  private serial = 0;

  constructor(names: (keyof Listeners)[]) {
    for (const name of names) this.lists.set(name, new Set());
  }

  on<Name extends keyof Listeners>(name: Name, listener: Listeners[Name]): () => void {
    const list = this.lists.get(name);
    checkOption(!!list, `There is no "${String(name)}" event, only ${[...this.lists.keys()].join(", ")}`);
    const subscription = { listener, serial: ++this.serial };
    list.add(subscription);
    return () => void list.delete(subscription);
  }

  /** Returns the promises of the listeners that are async. Their rejections are reported already. */
  emit<Name extends keyof Listeners>(name: Name, ...values: Parameters<Listeners[Name]>): readonly Promise<unknown>[] {
    const list = this.lists.get(name);
    if (!list?.size) return NONE;
    let running = NONE;
    const report = name === "error" ? console.error : this.report;
    const last = this.serial;
    for (const { listener, serial } of list) {
      // One that a listener has just added waits for the next time.
      if (serial > last) break;
      const result = guard(report, `A "${String(name)}" listener`, () => listener(...(values as never[])));
      if (result instanceof Promise) running = [...running, result];
    }
    return running;
  }

  /** Where errors go while nobody listens. */
  unheard: Report = (error) => console.error(error);

  readonly report = (error: SyncError, ...context: unknown[]): void => {
    if (this.lists.get("error")?.size) this.emit("error", ...([error, ...context] as Parameters<Listeners["error"]>));
    else this.unheard(error);
  };
}
