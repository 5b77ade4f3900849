import { inOwnProcess } from "../harness/parent.js";
import type { Suite } from "../harness/suite.js";
import type { Trial } from "../views/measure.js";
import { HALF_WIDTH, REPLICAS } from "../views/view.js";

export const views: Suite<Trial> = {
  id: "views",
  title: "10,000 movers and many viewers, per tick",
  contenders: {
    ours: inOwnProcess(new URL("../views/ours.ts", import.meta.url)),
    colyseus: inOwnProcess(new URL("../views/colyseus.ts", import.meta.url)),
  },
  columns: [
    { figure: "server", title: "Server ms" },
    { figure: "bytes", title: "Bytes per viewer" },
  ],
  rows: [
    { id: "100", title: "100 viewers", options: { viewers: 100, warmUp: 100, samples: 60 } },
    { id: "500", title: "500 viewers", options: { viewers: 500, warmUp: 60, samples: 40 } },
  ],
  notes: () => [
    `Each viewer follows a mover with a square of half-width ${HALF_WIDTH}, with no margin on either side. Server time ` +
      `is the game's writes, finding the views and encoding. ${REPLICAS} viewers are decoded and checked.`,
  ],
};
