import type { Results, Suite } from "../harness/suite.js";
import { contenders } from "../scene/contenders.js";
import type { Trial } from "../scene/measure.js";
import { TICK_RATE } from "../scene/scene.js";

const moving: Trial = { measure: "tick", objects: 10_000, moving: 1, warmUp: 100, samples: 200 };
const idle: Trial = { ...moving, moving: 0, ticksPerSample: TICK_RATE, warmUp: 60, samples: 60 };
const large: Trial = { ...moving, objects: 100_000, warmUp: 20, samples: 40 };

export const state: Suite<Trial> = {
  id: "state",
  title: "10,000 objects and one client, per tick",
  contenders,
  columns: [
    { figure: "server", title: "Server ms" },
    { figure: "client", title: "Client ms" },
    { figure: "bytes", title: "Bytes" },
  ],
  rows: [
    { id: "moving", title: "all moving", options: moving },
    { id: "erratic", title: "erratic movement", options: { ...moving, erratic: true } },
    { id: "doubles", title: "untyped doubles, against `float64`", options: { ...moving, doubles: true } },
    {
      id: "untyped",
      title: "the same, against its default `number`, which rounds",
      options: { ...moving, doubles: true, rounded: true },
    },
    {
      id: "join",
      title: "a client joins (per join)",
      options: { ...moving, measure: "join", warmUp: 10, samples: 21 },
    },
    { id: "tenth", title: "10% moving", options: { ...moving, moving: 0.1, warmUp: 300, samples: 600 } },
    { id: "idle", title: "none moving, awake", options: idle },
    { id: "asleep", title: "none moving, asleep", options: { ...idle, asleep: true } },
    {
      id: "no-codegen",
      title: "all moving, no generated code",
      options: moving,
      nodeFlags: ["--disallow-code-generation-from-strings"],
    },
    { id: "mixed", title: "all moving, 20 mixed classes", options: { ...moving, subclasses: 20 } },
    { id: "100k", title: "100,000 objects, all moving", options: large },
  ],
  notes(results: Results): string[] {
    const [base, asleep, scaled] = ["moving", "asleep", "100k"].map((row) => results[row]?.ours);
    const notes: string[] = [];
    if (base && asleep) {
      const percent = ((100 * asleep.server) / base.server).toFixed(1);
      notes.push(`Asleep and idle, our server takes ${percent}% of its time with all moving.`);
    }
    if (base && scaled) {
      const growth = (side: string): string =>
        (scaled[side] / large.objects / (base[side] / moving.objects)).toFixed(2);
      notes.push(
        `From 10,000 objects to 100,000, our time per object is ${growth("server")}× on the server ` +
          `and ${growth("client")}× on the client.`,
      );
    }
    return notes;
  },
};
