import { inOwnProcess } from "../harness/parent.js";
import type { Contender, Results, Suite } from "../harness/suite.js";
import type { Trial } from "../io/measure.js";

const direct = inOwnProcess(new URL("../io/measure.ts", import.meta.url));
const worker: Contender = (row, ...rest) =>
  direct({ ...row, options: { ...(row.options as Trial), worker: true } }, ...rest);

function addedLatency({ sockets }: Results): string[] {
  const { worker, direct } = sockets ?? {};
  if (!worker || !direct) return [];
  const added = (figure: string): string => (worker[figure] - direct[figure]).toFixed(1);
  return [`The worker adds ${added("up")} ms to an input and ${added("down")} ms to a frame.`];
}

export const io: Suite<Trial> = {
  id: "io",
  title: "The game thread with and without an I/O thread, at 30 Hz",
  onRequest: true,
  contenders: { worker, direct },
  columns: [
    { figure: "io", title: "I/O, ms a tick" },
    { figure: "busy", title: "All work, ms a tick" },
    { figure: "up", title: "Input to handler, ms" },
    { figure: "down", title: "Tick to watcher, ms" },
  ],
  rows: [{ id: "sockets", title: "500 WebSocket clients", options: { clients: 500, seconds: 4 } }],
  notes: (results) => [
    "The clients run in a second process. Each gets a frame and sends an input about once a tick. I/O is the time that " +
      "the game thread is busy, less what the world spends on ticks and arriving packets. Delays are means, and an " +
      "input's includes the wait for its tick.",
    ...addedLatency(results),
  ],
};
