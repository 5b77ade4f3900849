import type { Session } from "../connection/session.js";

/** A field that is wrong for this long, nearly every time, is reported. */
const STEADY_SECONDS = 2;

/** Tells a field that keeps being mispredicted from one that the game corrects now and then. */
export class Suspicion {
  /** Each rises with a misprediction, and falls faster with a good prediction. */
  private readonly levels = new Map<object, number>();

  constructor(private readonly session: Session) {}

  /** Call it once a frame for each field. */
  isSteady(field: object, wrong: boolean): boolean {
    const { ticksPerSend, tickRate } = this.session;
    const level = (this.levels.get(field) ?? 0) + (wrong ? 1 : -4) * ticksPerSend;
    if (level > 0) this.levels.set(field, level);
    else this.levels.delete(field);
    return level >= STEADY_SECONDS * tickRate;
  }

  get suspects(): Iterable<object> {
    return this.levels.keys();
  }
}
