import { inOwnProcess } from "../harness/parent.js";
import type { Suite } from "../harness/suite.js";
import type { Options } from "../saving/measure.js";

export const saving: Suite<Options> = {
  id: "saving",
  title: "Saving, on real databases",
  contenders: { ours: inOwnProcess(new URL("../saving/measure.ts", import.meta.url)) },
  columns: [
    { figure: "pause", title: "Pause ms" },
    { figure: "commit", title: "Commit ms" },
    { figure: "growth", title: "Growth %" },
    { figure: "load", title: "Load ms" },
    { figure: "plain", title: "Plain answer ms" },
    { figure: "durable", title: "Durable answer ms" },
    { figure: "rate", title: "Answers a second" },
  ],
  rows: [
    { id: "sqlite", title: "SQLite", options: { database: "sqlite" } },
    { id: "postgres", title: "PostgreSQL", options: { database: "postgres" } },
  ],
  notes: () => [
    "Pause and commit are the game thread's time and the whole time for 10,000 moving objects, and growth is that of the database from commit 30 to commit 60. " +
      "Load is of 100,000 objects. Answers are in a small world at 30 Hz on loopback WebSockets: one client's wait, and the durable answers to 100 clients that each keep two requests in flight.",
  ],
};
