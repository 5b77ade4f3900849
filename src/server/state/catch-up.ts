import type { Baseline } from "./baseline.js";
import type { ChangeLog } from "./change-log.js";
import type { Frame } from "./frame.js";
import type { Roster } from "./roster.js";
import type { Selector } from "./selection.js";

/** Sending a peer what has been written for another is about this much less work than writing it. */
const SHARED_COST = 1 / 64;

/** Spreads first states and catching up over several sends, so that a crowd of them makes no tick late. */
export class CatchUpPacer {
  /** While false, first states wait. */
  takesJoins = true;
  /** How many personal objects the last peer to join had. The next is taken to be like it. */
  private usualPersonal = 0;
  private joined: Baseline | null = null;

  constructor(
    private readonly log: ChangeLog,
    private readonly selector: Selector,
    private readonly mostObjects: number,
  ) {}

  /** Of the frames for peers that have missed the last send, returns those that have to wait. The longest waiting go first. */
  deferred(behind: Frame[]): Set<Frame> {
    const { log } = this;
    const deferred = new Set<Frame>();
    const written = new Set<Roster | null>();
    this.usualPersonal = this.joined?.unshared ?? this.usualPersonal;
    this.joined = null;
    let spent = 0;
    behind.sort((a, b) => b.baseline.deferrals - a.baseline.deferrals);
    for (const frame of behind) {
      const { baseline, ranked } = frame;
      const { common, unshared } = baseline;
      const isNew = common.sentTick === 0;
      const group = isNew ? null : common;
      const shares = !ranked && written.has(group);
      const objects = isNew || log.latest > common.sentTick ? this.selector.common.count : 0;
      const cost = objects * (shares ? SHARED_COST : 1) + (isNew ? this.usualPersonal : unshared);
      if ((isNew && !this.takesJoins) || (spent > 0 && spent + cost > this.mostObjects)) {
        baseline.deferrals++;
        deferred.add(frame);
        continue;
      }
      // However large the first is, there is room for others to share it.
      spent += spent === 0 ? Math.min(cost, this.mostObjects / 2) : cost;
      baseline.deferrals = 0;
      if (!ranked) written.add(group);
      if (isNew) this.joined = baseline;
    }
    return deferred;
  }
}
