import type { Peer } from "../peer.js";

/** How many writes are remembered, and how many parts of each. One with more counts as a change to the whole value. */
const WRITES = 1024;
const PATHS = 64;

/** Who has lately changed which parts of a field that several write, to find the one whose change a clash undoes. */
export class RecentEdits {
  private edits: { peer: Peer; stamp: number; paths: string[] }[] = [];

  add(peer: Peer, stamp: number, paths: string[]): void {
    if (this.edits.push({ peer, stamp, paths: paths.length > PATHS ? [""] : paths }) > 2 * WRITES) {
      this.edits = this.edits.slice(WRITES);
    }
  }

  /** The peers with a change in, or around, one of `clashes` that `writer` had not seen. Each change is lost once. */
  takeLosers(writer: Peer, seenTick: number, clashes: string[]): Peer[] {
    const { edits } = this;
    const undone = clashes.length > PATHS ? [""] : clashes;
    const losers: Peer[] = [];
    for (let i = edits.length - 1; i >= 0 && edits[i].stamp > seenTick && undone.length > 0; i--) {
      const { peer, paths } = edits[i];
      if (peer === writer) continue;
      edits[i].paths = paths.filter(
        (path) => !undone.some((clash) => clash.startsWith(path) || path.startsWith(clash)),
      );
      if (edits[i].paths.length < paths.length) losers.push(peer);
    }
    return losers;
  }
}
