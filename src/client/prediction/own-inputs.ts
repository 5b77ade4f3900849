import type { Snapshot } from "../../codec/snapshot.js";
import { inputKey } from "../../protocol/prediction.js";
import type { InputRules } from "../../schema/input-rules.js";

/** This client's inputs to one member of a set, and what the server makes of them at each tick. */
export class OwnInputs {
  /** Without their presses, oldest first. The first may be from before the last frame, as it is repeated. */
  private readonly sent: { tick: number; value: Snapshot }[] = [];
  /** Those that the server has not dealt with, each with the tick that it has run in here. */
  private presses: { tick: number; bits: number; ranAt: number; hasRun: boolean }[] = [];

  constructor(
    private readonly rules: InputRules,
    private readonly repeatTicks: number,
  ) {}

  /** Whether the frame of `tick` includes all that they do. */
  isOverBy(tick: number): boolean {
    return this.presses.length === 0 && tick > (this.sent.at(-1)?.tick ?? -Infinity) + this.repeatTicks;
  }

  add(tick: number, input: Snapshot): void {
    const bits = this.rules.pressesOf(input);
    this.sent.push({ tick, value: this.rules.withPresses(input, 0) });
    if (bits !== 0) this.presses.push({ tick, bits, ranAt: Infinity, hasRun: false });
  }

  /** Forgets what a frame includes. Returns whether its presses have run where they were predicted to. */
  confirm(frameTick: number, lastPress: number): boolean {
    const { sent, presses } = this;
    while (sent.length > 1 && sent[1].tick <= frameTick) sent.shift();
    this.presses = presses.filter(({ tick }) => tick > lastPress);
    return presses.every(({ tick, ranAt }) => ranAt <= frameTick === tick <= lastPress);
  }

  /** A replay begins. */
  rewind(): void {
    for (const press of this.presses) press.ranAt = Infinity;
  }

  /** Whether the server has yet to deal with the input of this key. */
  isPending(key: number, frameTick: number): boolean {
    return key % 2 === 0
      ? key > inputKey(frameTick, false)
      : this.presses.some(({ tick }) => inputKey(tick, true) === key);
  }

  /** Whether the press of this key comes after all the ticks that have been run. */
  isPutOff(key: number): boolean {
    return this.presses.some(({ tick, ranAt }) => inputKey(tick, true) === key && ranAt === Infinity);
  }

  /** Call it for each tick in turn. `before` is the input for ticks before this client's first. With a press, `isNew` says whether it has yet to run. */
  take(tick: number, before: Snapshot): { value: Snapshot; key: number; isNew?: boolean } {
    const { rules, sent } = this;
    let at = sent.length - 1;
    while (at >= 0 && sent[at].tick > tick) at--;
    const last = at < 0 ? before : sent[at].value;
    const value = at >= 0 && tick - sent[at].tick > this.repeatTicks ? rules.idleAfter(last) : last;
    const waiting = this.presses.filter((press) => press.ranAt === Infinity && press.tick <= tick);
    // A new press is shown at once, though the server will take it after those that have piled up.
    const press = waiting.find(({ hasRun }) => !hasRun) ?? waiting[0];
    if (!press) return { value, key: inputKey(tick, false) };
    const isNew = !press.hasRun;
    Object.assign(press, { ranAt: tick, hasRun: true });
    return { value: rules.withPresses(value, press.bits), key: inputKey(press.tick, true), isNew };
  }
}
