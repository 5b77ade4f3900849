// The least that finding changes by comparing can cost: one loop against one flat array, which encodes and sends nothing.
import { respond } from "../harness/child.js";
import { CHESTS, type Game, measure, STACKS, type Stack } from "./measure.js";

function byHand(chests: Stack[][]): Game {
  const last = new Float64Array(2 * CHESTS * STACKS);
  return {
    tick(): void {
      let at = 0;
      for (const stacks of chests) {
        for (let i = 0; i < stacks.length; i++, at += 2) {
          const { item, count } = stacks[i];
          if (item === last[at] && count === last[at + 1]) continue;
          last[at] = item;
          last[at + 1] = count;
        }
      }
    },
    replica: () =>
      chests.map((stacks, chest) =>
        stacks.map((_, i) => ({ item: last[2 * (chest * STACKS + i)], count: last[2 * (chest * STACKS + i) + 1] })),
      ),
  };
}

await respond((_, longer) => measure(byHand, longer));
