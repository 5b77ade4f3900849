import type { Suite } from "../harness/suite.js";
import { contenders } from "../scene/contenders.js";
import type { Trial } from "../scene/measure.js";

const moving: Trial = { measure: "tick", objects: 10_000, moving: 1, warmUp: 100, samples: 200 };

export const versions: Suite<Trial> = {
  id: "versions",
  title: "10,000 moving objects and a page of another version, per tick",
  contenders: { ours: contenders.ours },
  columns: [
    { figure: "server", title: "Server ms" },
    { figure: "client", title: "Client ms" },
  ],
  rows: [
    { id: "same", title: "the same version", options: moving },
    { id: "added", title: "one field more", options: { ...moving, page: "added" } },
    { id: "retyped", title: "and another type for `x` and `y`", options: { ...moving, page: "retyped" } },
  ],
};
