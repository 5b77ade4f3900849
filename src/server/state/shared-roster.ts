import type { Baseline } from "./baseline.js";
import type { Roster } from "./roster.js";

/** The one common roster of all the peers that are in step, whose section is written once for them all. */
export class SharedRoster {
  roster: Roster | null = null;
  sharers = 0;

  /** Every roster that is settled lists the common objects in the same order, so one can stand for all. */
  offer(baseline: Baseline): void {
    const { common } = baseline;
    if (common === this.roster || common.unsettled > 0 || !common.ordered) return;
    // The shared roster may be unsettled itself, which only makes it send plainer records than this peer needs.
    if (this.roster) common.dispose();
    this.roster ??= common;
    baseline.common = this.roster;
    this.sharers++;
  }

  /** Gives a peer a roster of its own, as it is about to fall behind the others. */
  separate(baseline: Baseline): void {
    const { common } = baseline;
    if (common !== this.roster) return;
    baseline.common = common.clone();
    this.release(common);
  }

  release(roster: Roster): void {
    if (roster === this.roster) {
      if (--this.sharers > 0) return;
      this.roster = null;
    }
    roster.dispose();
  }
}
