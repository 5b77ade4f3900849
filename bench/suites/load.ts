import { inOwnProcess } from "../harness/parent.js";
import type { Results, Suite } from "../harness/suite.js";
import type { Trial } from "../load/measure.js";

const players = Number(process.env.BENCH_PLAYERS ?? 1000);
const thread = process.env.BENCH_WORKER === "1" ? ", ours with an I/O thread" : "";
const search = { least: 25, most: 3200, steps: 6 };

function verdicts(results: Results): string[] {
  const fixed = Object.entries(results.players ?? {}).map(
    ([name, figures]) =>
      `With ${players} players, ${name} ${figures?.holds ? "holds" : "does not hold"}, ` +
      `and its bots ${figures?.botsKeptUp ? "kept up" : "did not keep up"}.`,
  );
  const searched = Object.entries(results.most ?? {}).map(([name, figures]) => {
    if (!figures?.failedAt) return `In the search, ${name} held at every step.`;
    const bots = figures.botsKeptUpThere ? "" : ", where its bots did not keep up";
    return `In the search, ${name} failed at ${figures.failedAt} players${bots}.`;
  });
  return [...fixed, ...searched];
}

export const load: Suite<Trial> = {
  id: "load",
  title: "10,000 movers, and players on WebSockets who send input at 30 Hz",
  onRequest: true,
  contenders: {
    ours: inOwnProcess(new URL("../load/ours.ts", import.meta.url)),
    colyseus: inOwnProcess(new URL("../load/colyseus.ts", import.meta.url)),
  },
  columns: [
    { figure: "players", title: "Players", moreIsBetter: true },
    { figure: "p99", title: "99th-percentile tick, ms" },
    { figure: "tickRate", title: "Ticks a second", moreIsBetter: true },
    { figure: "cpu", title: "CPU, % of a core" },
    { figure: "kilobytes", title: "kB per player" },
  ],
  rows: [
    {
      id: "players",
      title: `${players} players${thread}`,
      options: { players, seconds: 8 },
      nodeFlags: ["--expose-gc"],
    },
    { id: "most", title: `the most that hold${thread}`, options: { players: search, seconds: 4 } },
  ],
  notes: (results) => [
    "A tick is the game's step and writes, finding the views, encoding and writing to the sockets. Ours also decodes and " +
      "applies the inputs, which Colyseus does between ticks. Both read their sockets between ticks, which shows in the " +
      "CPU share (all threads) and the tick rate. Memory is the growth of the live heap and array buffers.",
    "To hold is to keep the 99th-percentile tick within 33.3 ms, with at least 97% of the ticks, inputs and frames.",
    verdicts(results).join(" "),
  ],
};
