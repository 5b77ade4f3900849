import type { Baseline } from "./baseline.js";
import type { Frame } from "./frame.js";
import type { Roster } from "./roster.js";

/**
 * Peers that have been sent the same share one common roster, whose section is written once for them all: those that are in
 * step, those that join in one send, and those that fall behind in one.
 */
export class SharedRosters {
  /** That of the peers in step. */
  private main: Roster | null = null;

  /** Sorts peers so that all who share a roster get the same section in this send, or none. */
  regroup(frames: Frame[], skipped: Baseline[]): void {
    let joining: Roster | undefined;
    for (let i = 0; i < frames.length; i++) {
      const { baseline, ranked } = frames[i];
      const { common } = baseline;
      if (ranked && common.sharers > 1) this.move(baseline, common.clone());
      else if (ranked && common === this.main) this.main = null;
      else if (ranked || common.sentTick > 0) continue;
      else if (joining) this.join(baseline, joining);
      else joining = common;
    }
    if (!skipped.some(({ common }) => common.sharers > 1)) return;
    const active = new Set(frames.map(({ baseline }) => baseline.common));
    const parked = new Map<Roster, Roster>();
    for (const baseline of skipped) {
      const { common } = baseline;
      if (!active.has(common)) continue;
      const twin = parked.get(common);
      if (twin) this.join(baseline, twin);
      else parked.set(common, this.move(baseline, common.clone()));
    }
  }

  /**
   * Call it after a send, for a peer that has had this one and the last in full. Its roster then lists the same objects in
   * the same order as any other such, and the client can predict whatever theirs can.
   */
  offer(baseline: Baseline): void {
    const { common } = baseline;
    if (common === this.main || !common.ordered) return;
    if (this.main?.sentTick === common.sentTick) this.join(baseline, this.main);
    else this.main = common;
  }

  release(roster: Roster): void {
    if (--roster.sharers > 0) return;
    if (roster === this.main) this.main = null;
    roster.dispose();
  }

  private join(baseline: Baseline, roster: Roster): void {
    if (baseline.common === roster) return;
    roster.sharers++;
    this.move(baseline, roster);
  }

  private move(baseline: Baseline, roster: Roster): Roster {
    this.release(baseline.common);
    baseline.common = roster;
    return roster;
  }
}
