import { checkOption, guard, type Report, type SyncError } from "../errors.js";

type Listener = (...values: never[]) => unknown;

/** Named events whose listeners cannot harm each other. */
export class Events<Listeners extends { [Name in keyof Listeners]: Listener } & { error(error: SyncError): unknown }> {
  // The lists are replaced, never edited, so that subscribing inside a listener is safe.
  private readonly lists = new Map<keyof Listeners, { listener: Listener | null }[]>();

  constructor(names: (keyof Listeners)[]) {
    for (const name of names) this.lists.set(name, []);
  }

  on<Name extends keyof Listeners>(name: Name, listener: Listeners[Name]): () => void {
    const { lists } = this;
    checkOption(lists.has(name), `There is no "${String(name)}" event, only ${[...lists.keys()].join(", ")}`);
    const subscription = { listener: listener as Listener | null };
    lists.set(name, [...(lists.get(name) ?? []), subscription]);
    return () => {
      subscription.listener = null;
      lists.set(name, lists.get(name)?.filter((other) => other !== subscription) ?? []);
    };
  }

  /** Returns the promises of the listeners that are async. Their rejections are reported already. */
  emit<Name extends keyof Listeners>(name: Name, ...values: Parameters<Listeners[Name]>): Promise<unknown>[] {
    const running: Promise<unknown>[] = [];
    const report = name === "error" ? console.error : this.report;
    for (const subscription of this.lists.get(name) ?? []) {
      const result = guard(report, `A "${String(name)}" listener`, () =>
        subscription.listener?.(...(values as never[])),
      );
      if (result instanceof Promise) running.push(result);
    }
    return running;
  }

  /** Where errors go while nobody listens. */
  unheard: Report = (error) => console.error(error);

  readonly report = (error: SyncError, ...context: unknown[]): void => {
    if (this.lists.get("error")?.length) this.emit("error", ...([error, ...context] as Parameters<Listeners["error"]>));
    else this.unheard(error);
  };
}
