import { median } from "../harness/meter.js";
import { seededRandom } from "../harness/random.js";
import type { Figures } from "../harness/suite.js";

export const CHESTS = 2000;
export const STACKS = 20;
const EDITS = 20;
const WARM_UP = 300;
const SAMPLES = 300;

export interface Stack {
  item: number;
  count: number;
}

export interface Game {
  tick(): void;
  /** What the other side has, or for a loop that only compares, its own copy. */
  replica(): Stack[][];
  /** Whatever has to happen between ticks, and is not timed. */
  deliver?(): void;
}

export async function measure(start: (chests: Stack[][]) => Game | Promise<Game>, longer: number): Promise<Figures> {
  const random = seededRandom(1);
  const below = (limit: number): number => Math.floor(random() * limit);
  const chests = Array.from({ length: CHESTS }, () =>
    Array.from({ length: STACKS }, () => ({ item: below(500), count: below(64) })),
  );
  const game = await start(chests);
  const times = Array.from({ length: WARM_UP + Math.ceil(SAMPLES * longer) }, () => {
    const startedAt = performance.now();
    for (let i = 0; i < EDITS; i++) chests[below(CHESTS)][below(STACKS)].count = below(64);
    game.tick();
    const ms = performance.now() - startedAt;
    game.deliver?.();
    return ms;
  });
  if (JSON.stringify(game.replica()) !== JSON.stringify(chests)) throw new Error("The replica differs");
  return { server: median(times.slice(WARM_UP)) };
}
