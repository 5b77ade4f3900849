import type { Trial } from "../churn/measure.js";
import { inOwnProcess } from "../harness/parent.js";
import type { Results, Suite } from "../harness/suite.js";

function readings(results: Results): string[] {
  const figures = results.cycles?.ours ?? {};
  const rows = Object.keys(figures)
    .filter((key) => key.startsWith("heap@"))
    .map((key) => Number(key.slice("heap@".length)))
    .map((done) => [done.toLocaleString("en"), figures[`heap@${done}`].toFixed(2), figures[`rss@${done}`].toFixed(1)]);
  const lines = [["Cycles", "Live heap MiB", "RSS MiB"], ["--:", "--:", "--:"], ...rows];
  return [lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")];
}

export const churn: Suite<Trial> = {
  id: "churn",
  title: "The server's memory as clients connect, play and leave over loopback WebSockets",
  onRequest: true,
  contenders: { ours: inOwnProcess(new URL("../churn/measure.ts", import.meta.url)) },
  columns: [
    { figure: "heap", title: "Live heap MiB at the end" },
    { figure: "rss", title: "RSS MiB" },
    { figure: "growth", title: "Heap bytes per cycle, second half" },
  ],
  rows: [
    {
      id: "cycles",
      title: "30% cut, 10% resumed, 10% reloaded",
      options: { cycles: 10_000, step: 1000 },
      nodeFlags: ["--expose-gc"],
    },
  ],
  notes: readings,
};
