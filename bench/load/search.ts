import type { Figures } from "../harness/suite.js";

/**
 * Bisects on a logarithmic scale, and returns the figures of the largest number of players that held, with the smallest
 * that did not as `failedAt`. Each attempt is logged, since one unlucky stall sends the rest of a search too low.
 */
export async function largestThatHolds(
  { least, most, steps }: { least: number; most: number; steps: number },
  attempt: (players: number) => Promise<Figures>,
): Promise<Figures> {
  let best: Figures = { players: 0 };
  let failure: Figures = {};
  let [low, high] = [least, most];
  for (let step = 0; step < steps; step++) {
    const players = Math.round(Math.sqrt(low * high));
    const figures = await attempt(players);
    console.error(" ", ...Object.entries(figures).map(([name, value]) => `${name}=${Number(value.toPrecision(4))}`));
    if (figures.holds) {
      low = players;
      best = figures;
    } else {
      high = players;
      failure = { failedAt: players, botsKeptUpThere: figures.botsKeptUp };
    }
  }
  return { ...best, ...failure };
}
