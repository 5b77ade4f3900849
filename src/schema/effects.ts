/** Far more than the effects of all the inputs that can be in flight make. */
const REMEMBERED = 512;

interface Run {
  input: number;
  procedure: object;
  objectID: number;
  local: boolean;
  outcome(): unknown;
}

/**
 * An effect of a predicted step runs on both sides. A call that it makes is then both made where it runs and sent there.
 * Whichever comes first runs, and the other gets its outcome. If only one side made it, that one still runs.
 */
export class EffectCalls {
  private readonly runs: Run[] = [];

  runOnce(input: number, procedure: object, objectID: number, local: boolean, call: () => unknown): unknown {
    if (input === 0) return call();
    const { runs } = this;
    const twin = runs.findIndex(
      (run) => run.input === input && run.procedure === procedure && run.objectID === objectID && run.local !== local,
    );
    if (twin >= 0) return runs.splice(twin, 1)[0].outcome();
    let outcome: Run["outcome"];
    try {
      const result = withEffect(undefined, call);
      outcome = () => result;
    } catch (problem) {
      outcome = () => {
        throw problem;
      };
    }
    if (runs.push({ input, procedure, objectID, local, outcome }) > REMEMBERED) runs.shift();
    return outcome();
  }
}

/** A `once` that is running. */
export interface Effect {
  /** The serial number of its input. */
  readonly input: number;
  readonly calls: EffectCalls;
  /** On the server: the peer that sent the input. A predicted set's `step` has none, as every client runs it. */
  readonly peer?: unknown;
}

export let runningEffect: Effect | undefined;

export function withEffect<T>(effect: Effect | undefined, run: () => T): T {
  const outer = runningEffect;
  runningEffect = effect;
  try {
    return run();
  } finally {
    runningEffect = outer;
  }
}

/** Whether a client is running a call with `predict` ahead of the server. */
export let isOptimistic = false;

export function optimistically<T>(run: () => T): T {
  isOptimistic = true;
  try {
    return run();
  } finally {
    isOptimistic = false;
  }
}
