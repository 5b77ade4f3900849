import { inOwnProcess } from "../harness/parent.js";
import type { Suite } from "../harness/suite.js";
import type { Mode } from "../motion/game.js";
import type { Trial } from "../motion/replay.js";

const reckonings = (["reckon-linear", "reckon-bezier"] as const).flatMap((smooth) =>
  [undefined, 2, 8].map((tolerance) => ({
    id: tolerance ? `${smooth}-${tolerance}` : smooth,
    title: tolerance ? `${smooth}, tolerance ${tolerance}` : smooth,
    options: { smooth, tolerance },
  })),
);

export const accuracy: Suite<Mode> = {
  id: "motion",
  title: "Smoothing 100 movers, at 150 ms of round trip and 30 ms of jitter",
  contenders: { ours: inOwnProcess(new URL("../motion/accuracy.ts", import.meta.url)) },
  columns: [
    { figure: "error", title: "Mean error" },
    { figure: "worst", title: "99th percentile" },
    { figure: "swerve", title: "Swerve" },
    { figure: "bytes", title: "Bytes per object and tick" },
  ],
  rows: [{ id: "interpolate", title: "interpolate", options: { smooth: "interpolate" } }, ...reckonings],
  notes: () => [
    "Error is the distance from the server's position at the same instant, so it includes the delay of interpolation. " +
      "Movers go 2 to 10 units a tick. Swerve is the 99th percentile of the displayed change of velocity in a tick.",
  ],
};

export const display: Suite<Mode> = {
  id: "motion",
  title: "Displaying 1,000 movers",
  contenders: { ours: inOwnProcess(new URL("../motion/display.ts", import.meta.url)) },
  columns: [
    { figure: "ms", title: "ms per frame" },
    { figure: "garbage", title: "Bytes allocated per frame" },
  ],
  rows: [
    { id: "display", title: "interpolated", options: { smooth: "interpolate" } },
    { id: "display-reckoned", title: "reckoned", options: { smooth: "reckon-bezier" } },
    { id: "display-written", title: "50 of them written", options: { smooth: "interpolate", owner: "writes" } },
    { id: "display-predicted", title: "50 of them predicted", options: { smooth: "interpolate", owner: "predicts" } },
  ],
};

export const replays: Suite<Trial> = {
  id: "replays",
  title: "A frame of a predicted set on Rapier, at 120 ms of round trip",
  contenders: { ours: inOwnProcess(new URL("../motion/replay.ts", import.meta.url)) },
  columns: [
    { figure: "ticks", title: "Ticks replayed" },
    { figure: "ms", title: "ms" },
    { figure: "own", title: "The library's ms" },
    { figure: "share", title: "Its share, %" },
  ],
  rows: [7, 50].flatMap((bodies) => [
    { id: `replay-${bodies}`, title: `${bodies} bodies, replayed`, options: { bodies, disturbed: true } },
    { id: `match-${bodies}`, title: `${bodies} bodies, as predicted`, options: { bodies, disturbed: false } },
  ]),
};
