import { Timer } from "../../util/clock.js";
import { Hook } from "../../util/hook.js";
import type { Connection } from "../connection/connection.js";
import type { Session } from "../connection/session.js";
import type { OwnerWrites } from "../ownership/owner-writes.js";
import { OwnerSender } from "../reckoning/owner-sender.js";
import type { DisplayClock } from "./display-clock.js";

/** Ticks that a late timer makes up for. A throttled tab loses the rest, as nobody is at the keys. */
const CATCH_UP = 3;

/** Once a tick of the server's time, has lone objects' inputs read, and paces reckoned writes. */
export class ClientTicks {
  /** With the time at which the tick began. */
  readonly ticked = new Hook<[now: number]>();
  /** Whether anything listens to `ticked` just now. */
  isWanted = (): boolean => false;
  private readonly ownerSender: OwnerSender | null;
  private readonly timer: Timer;
  private tick: number | null = null;

  constructor(
    private readonly connection: Connection,
    private readonly session: Session,
    ownerWrites: OwnerWrites,
    private readonly display: DisplayClock,
  ) {
    const paced = connection.replica.registry.schemas.some(({ writable }) => writable.some((field) => field.tolerance));
    this.ownerSender = paced ? new OwnerSender(ownerWrites, session.tickRate) : null;
    this.timer = new Timer(connection.clock, () => connection.inTurn(() => this.wake()));
    session.ended.add(() => this.timer.stop());
    if (paced) this.start();
  }

  start(): void {
    if (!this.timer.running) this.timer.start(0);
  }

  private wake(): void {
    const { session, connection } = this;
    const now = connection.clock.now();
    const tickMs = 1000 / session.tickRate;
    const present = session.time.read(now) / tickMs;
    const due = Math.floor(present + 1e-6);
    if (this.isWanted() || this.ownerSender) this.timer.start((due + 1 - present) * tickMs);
    const first = Math.max((this.tick ?? due - 1) + 1, due - CATCH_UP + 1);
    this.tick = this.timer.running ? Math.max(due, this.tick ?? due) : null;
    if (connection.status !== "connected" || first > due) return;
    this.display.update(now);
    for (let tick = first; tick <= due && !connection.paused; tick++) this.ticked.emit(now - (present - tick) * tickMs);
    this.ownerSender?.run(due);
    session.flush();
  }
}
