import type { Suite } from "../harness/suite.js";
import { contenders } from "../scene/contenders.js";
import type { Trial } from "../scene/measure.js";

const garbage: Trial = { measure: "garbage", objects: 10_000, moving: 1, warmUp: 100, samples: 60 };

export const memory: Suite<Trial> = {
  id: "memory",
  title: "Memory with 10,000 objects, all moving, array buffers included",
  contenders,
  columns: [
    { figure: "server", title: "Server bytes" },
    { figure: "client", title: "Client bytes" },
  ],
  rows: [
    {
      id: "heap",
      title: "heap per object",
      options: { ...garbage, measure: "heap" },
      // Background compiling and sweeping would move the readings from run to run.
      nodeFlags: ["--expose-gc", "--single-threaded"],
    },
    {
      id: "garbage",
      title: "garbage per tick",
      options: garbage,
      // With a young generation this large, few ticks are interrupted by a collection.
      nodeFlags: ["--min-semi-space-size=64", "--max-semi-space-size=64"],
    },
  ],
};
