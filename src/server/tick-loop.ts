import { type Clock, Timer } from "../util/clock.js";

/** A world that is further behind than this gives up the rest of the time. */
const MAX_CATCH_UP = 5;
/** Worlds of one tick rate share this many timers, spread over the step, so that links are served in between. */
const PHASES = 4;

const phasesByClock = new WeakMap<Clock, Phase[]>();

/** One timer on absolute deadlines, so that late timers do not add up, and the loops that step with it. */
class Phase {
  readonly loops = new Set<TickLoop>();
  private steps = 0;
  private readonly timer: Timer;

  constructor(
    private readonly clock: Clock,
    readonly stepMs: number,
    /** Its first deadline. */
    private startedAt: number,
    /** Its place among the phases of its step. */
    readonly place: number,
  ) {
    this.timer = new Timer(clock, () => this.wake());
    this.timer.start(startedAt - clock.now());
  }

  get deadline(): number {
    return this.startedAt + this.steps * this.stepMs;
  }

  stop(): void {
    this.timer.stop();
  }

  /** One step for each wake, even when catching up. */
  private wake(): void {
    const now = this.clock.now();
    const lostMs = Math.max(0, now - this.deadline - MAX_CATCH_UP * this.stepMs);
    this.startedAt += lostMs;
    const dueAt = this.deadline;
    this.steps++;
    this.timer.start(Math.max(0, this.deadline - now));
    for (const loop of this.loops) if (loop.startedAt < now) loop.run(dueAt, lostMs);
  }
}

/** Runs a step at a steady rate. */
export class TickLoop {
  /** Time given up because the steps could not keep pace. */
  lostMs = 0;
  /** During a step, when it should have begun. */
  dueAt: number | undefined;
  startedAt = 0;
  private phase: Phase | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly stepMs: number,
    private readonly step: () => void,
  ) {}

  start(): void {
    if (this.phase) return;
    const { clock, stepMs } = this;
    const all = phasesByClock.get(clock) ?? [];
    const phases = all.filter((phase) => phase.stepMs === stepMs).sort((a, b) => a.loops.size - b.loops.size);
    const [other] = phases;
    const now = clock.now();
    this.startedAt = now;
    this.phase = other;
    if (phases.length < PHASES) {
      let place = 0;
      while (phases.some((phase) => phase.place === place)) place++;
      const offsetMs = other ? other.deadline + ((place - other.place) * stepMs) / PHASES - now : 0;
      this.phase = new Phase(clock, stepMs, now + stepMs - (((-offsetMs % stepMs) + stepMs) % stepMs), place);
      phasesByClock.set(clock, [...all, this.phase]);
    }
    this.phase.loops.add(this);
  }

  stop(): void {
    const { phase, clock } = this;
    this.phase = undefined;
    if (!phase?.loops.delete(this) || phase.loops.size > 0) return;
    phase.stop();
    phasesByClock.set(clock, phasesByClock.get(clock)?.filter((each) => each !== phase) ?? []);
  }

  run(dueAt: number, lostMs: number): void {
    this.lostMs += lostMs;
    this.dueAt = dueAt;
    try {
      this.step();
    } finally {
      this.dueAt = undefined;
    }
  }
}
