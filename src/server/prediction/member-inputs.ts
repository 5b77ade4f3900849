import type { Snapshot } from "../../codec/snapshot.js";
import { inputKey } from "../../protocol/prediction.js";
import type { InputRules } from "../../schema/input-rules.js";
import type { Session } from "../peers/session.js";
import type { Sight } from "./sights.js";
import type { Predictor } from "./step-runner.js";
import type { Tenure } from "./tenure.js";

/** In ticks: how long an input is repeated, and how many inputs or presses may wait. */
export interface InputBounds {
  readonly repeat: number;
  readonly waiting: number;
}

/** One owner's inputs to one member of a predicted set. Each tick takes exactly one, given or guessed. */
export class MemberInputs implements Tenure {
  private readonly early: { tick: number; value: Snapshot; sight: Sight }[] = [];
  /** One runs in each tick, from its own on. */
  private readonly presses: { tick: number; bits: number; sight: Sight }[] = [];
  /** The input to repeat, without its presses, and the tick in which it took effect. */
  private last: Snapshot;
  private lastAt = -Infinity;
  private newestTick = 0;

  constructor(
    readonly session: Session,
    readonly ownershipAt: number,
    private readonly rules: InputRules,
    private readonly bounds: InputBounds,
    private sight: Sight,
    /** The press of this tick has been run or dropped. */
    private readonly dealtWith: (tick: number) => void,
  ) {
    this.last = rules.initial;
  }

  get isWaiting(): boolean {
    return this.early.length + this.presses.length > 0;
  }

  /** `now` is the tick that is about to run. Returns false for an input that no honest client sends, which is ignored. */
  add(tick: number, input: Snapshot, sight: Sight, now: number): boolean {
    const { rules, presses, bounds } = this;
    if (tick <= this.newestTick || tick > now + bounds.waiting) return false;
    this.newestTick = tick;
    const bits = rules.pressesOf(input);
    if (bits !== 0 && presses.push({ tick, bits, sight }) > bounds.waiting)
      this.dealtWith(presses.splice(0, 1)[0].tick);
    const value = rules.withPresses(input, 0);
    if (tick >= now) this.early.push({ tick, value, sight });
    else this.use(value, sight, now);
    return true;
  }

  take(now: number): { value: Snapshot; predictor: Predictor } {
    const { rules, early, presses, session } = this;
    while (early.length > 0 && early[0].tick <= now) {
      const [{ value, sight }] = early.splice(0, 1);
      this.use(value, sight, now);
    }
    if (now - this.lastAt > this.bounds.repeat) this.last = rules.idleAfter(this.last);
    const press = presses.length > 0 && presses[0].tick <= now ? presses.shift() : undefined;
    if (press) this.dealtWith(press.tick);
    return {
      value: rules.withPresses(this.last, press?.bits ?? 0),
      predictor: { session, input: inputKey(press?.tick ?? now, !!press), sight: press?.sight ?? this.sight },
    };
  }

  /** Drops what waits. */
  close(): void {
    for (const { tick } of this.presses.splice(0)) this.dealtWith(tick);
  }

  private use(value: Snapshot, sight: Sight, now: number): void {
    this.last = value;
    this.lastAt = now;
    this.sight = sight;
  }
}
