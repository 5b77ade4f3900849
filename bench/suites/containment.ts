import type { Options } from "../containment/measure.js";
import { inOwnProcess } from "../harness/parent.js";
import type { Suite } from "../harness/suite.js";

export const containment: Suite<Options> = {
  id: "containment",
  title: "Contents and groups, per tick",
  contenders: { ours: inOwnProcess(new URL("../containment/measure.ts", import.meta.url)) },
  columns: [
    { figure: "server", title: "Server ms" },
    { figure: "bytes", title: "Bytes a peer" },
  ],
  rows: [
    { id: "empty", title: "500 chests, 100 moving viewers", options: { items: "none" } },
    { id: "unseen", title: "and 10,000 items that nobody sees", options: { items: "unseen" } },
    { id: "full", title: "and 10,000 items in the chests", options: { items: "inside" } },
    { id: "group", title: "2,000 objects with a group's field, 200 peers", options: { audience: "group", edits: 0 } },
    { id: "group-edited", title: "with 5 of those fields edited", options: { audience: "group", edits: 5 } },
    { id: "function", title: "with an audience function, at rest", options: { audience: "function", edits: 0 } },
  ],
};
