import type { Kind, Trial } from "../collections/measure.js";
import { inOwnProcess } from "../harness/parent.js";
import type { Row, Suite } from "../harness/suite.js";

function unchanged(kind: Kind, title: string): Row<Trial> {
  return { id: `same-${kind}`, title: `unchanged: ${title}`, options: { kind, idle: true } };
}

export const collections: Suite<Trial> = {
  id: "collections",
  title: "One collection and one client, per tick",
  contenders: {
    ours: inOwnProcess(new URL("../collections/ours.ts", import.meta.url)),
    colyseus: inOwnProcess(new URL("../collections/colyseus.ts", import.meta.url)),
  },
  columns: [
    { figure: "server", title: "Server µs" },
    { figure: "client", title: "Client µs" },
    { figure: "bytes", title: "Bytes" },
    { figure: "garbage", title: "Server garbage" },
  ],
  rows: [
    { id: "structs", title: "map of 1,000 structs, 10% edited", options: { kind: "structs" } },
    { id: "one-edit", title: "map of 1,000 fractions, one edited", options: { kind: "scores" } },
    { id: "one-edit-large", title: "map of 100,000 fractions, one edited", options: { kind: "large" } },
    { id: "queue", title: "queue of 1,000 numbers, one shift and push", options: { kind: "queue" } },
    { id: "tiles", title: "128 × 128 tiles, 5 changed", options: { kind: "tiles" } },
    unchanged("numbers", "1,000 whole numbers"),
    unchanged("fractions", "1,000 doubles"),
    unchanged("points", "1,000 structs"),
    unchanged("scores", "map of 1,000 fractions"),
    unchanged("set", "set of 1,000"),
    unchanged("tiles", "128 × 128 tiles"),
  ],
  notes: () => ["Our figures include the fixed cost of a tick, with its heartbeats and timers."],
};
