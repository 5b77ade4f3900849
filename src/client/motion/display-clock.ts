import { slew } from "../../transport/remote-time.js";
import { type Clock, soon, systemClock } from "../../util/clock.js";
import { RecentNumbers } from "../../util/recent-numbers.js";
import type { Session } from "../connection/session.js";

/** How long a frame's lateness counts, and the part of the frames that should be in time. */
const WINDOW_MS = 2000;
const IN_TIME = 0.97;
/** A stall is not jitter: the delay grows no further than this beyond the quickest frame's. */
const MOST_JITTER_MS = 300;
const SPARE_MS = 4;
/** A quiet world sends too few frames to judge the link by. Below this many, the round trip has a say. */
const ENOUGH_FRAMES = 8;

/** The time on the screen: far enough behind the server's that the next frame has nearly always arrived. */
export class DisplayClock {
  /** In ticks: the displayed moment, the last frame that has arrived, and the server's present. */
  tick = -Infinity;
  until = Infinity;
  presentTick = 0;
  /** The time of the last update, by the client's clock. */
  now = -Infinity;
  delayMs: number;
  private measuredMs = 0;
  private held = false;
  private readonly release = (): void => {
    this.held = false;
  };
  private readonly lateness = new RecentNumbers(WINDOW_MS, 1, 256);
  private readonly sendMs: number;

  constructor(
    private readonly session: Session,
    private readonly fixedMs: number | undefined,
    private readonly meter: { roundTripMs: number },
  ) {
    this.sendMs = (1000 * session.ticksPerSend) / session.tickRate;
    this.delayMs = this.targetMs;
  }

  private get targetMs(): number {
    const guessMs = this.lateness.sorted.length < ENOUGH_FRAMES ? this.sendMs * 1.5 + this.meter.roundTripMs / 2 : 0;
    return this.fixedMs ?? Math.max(this.measuredMs, guessMs);
  }

  noteFrame(tick: number, now: number): void {
    const { lateness, session } = this;
    this.update(now);
    lateness.add(((this.presentTick - tick) * 1000) / session.tickRate, now);
    const { sorted } = lateness;
    const late = Math.min(sorted[Math.floor(sorted.length * IN_TIME)], sorted[0] + MOST_JITTER_MS);
    this.measuredMs = Math.max(late, 0) + this.sendMs + SPARE_MS;
  }

  /**
   * Like `update`, but the system's clock is read only once until the present code yields: everything in a frame is then
   * drawn at one time, and each reading is garbage. Another clock may be moved by that very code.
   */
  read(clock: Clock): void {
    if (this.held) return;
    const now = clock.now();
    if (now !== this.now) this.update(now);
    this.held = clock === systemClock;
    if (this.held) soon(this.release);
  }

  update(now: number): void {
    const { time, tickRate } = this.session;
    this.delayMs -= slew(this.delayMs - this.targetMs, Math.min(now - this.now, 60_000));
    this.now = now;
    const presentMs = time.read(now);
    this.presentTick = (presentMs * tickRate) / 1000;
    this.tick = Math.max(this.tick, ((presentMs - this.delayMs) * tickRate) / 1000);
  }
}
