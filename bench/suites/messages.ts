import { inOwnProcess } from "../harness/parent.js";
import type { Suite } from "../harness/suite.js";
import type { Trial } from "../messages/measure.js";

export const messages: Suite<Trial> = {
  id: "messages",
  title: "Requests and replies over a loopback WebSocket, between two processes",
  contenders: {
    ours: inOwnProcess(new URL("../messages/ours.ts", import.meta.url)),
    ws: inOwnProcess(new URL("../messages/ws.ts", import.meta.url)),
    colyseus: inOwnProcess(new URL("../messages/colyseus.ts", import.meta.url)),
  },
  columns: [
    { figure: "perSecond", title: "Round trips a second", moreIsBetter: true },
    { figure: "cpu", title: "CPU µs each, both ends" },
  ],
  rows: [
    { id: "serial", title: "one at a time", options: { inFlight: 1 } },
    { id: "pipelined", title: "100 in flight", options: { inFlight: 100 } },
  ],
  notes: () => ["Ours puts the requests of one turn into one WebSocket message; the others send one for each."],
};
