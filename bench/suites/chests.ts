import { inOwnProcess } from "../harness/parent.js";
import type { Suite } from "../harness/suite.js";

export const chests: Suite = {
  id: "chests",
  title: "Inventories, beside a loop written by hand that only compares",
  contenders: {
    ours: inOwnProcess(new URL("../chests/ours.ts", import.meta.url)),
    "by hand": inOwnProcess(new URL("../chests/by-hand.ts", import.meta.url)),
  },
  columns: [{ figure: "server", title: "Server ms" }],
  rows: [{ id: "stacks", title: "2,000 chests of 20 stacks, 20 edits a tick", options: {} }],
};
