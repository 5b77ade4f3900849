import { inOwnProcess } from "../harness/parent.js";
import type { Suite } from "../harness/suite.js";
import type { Trial } from "../matches/measure.js";

export const matches: Suite<Trial> = {
  id: "matches",
  title: "Many small rooms, with players on loopback WebSockets",
  contenders: {
    ours: inOwnProcess(new URL("../matches/ours.ts", import.meta.url)),
    colyseus: inOwnProcess(new URL("../matches/colyseus.ts", import.meta.url)),
    ws: inOwnProcess(new URL("../matches/ws.ts", import.meta.url)),
  },
  columns: [
    { figure: "cpu", title: "Server, % of a core" },
    { figure: "jitter", title: "Tick jitter, ms" },
  ],
  rows: [
    {
      id: "busy-rooms",
      title: "40 rooms of 8 players and 30 movers, 30 Hz both ways",
      options: { rooms: 40, players: 8, objects: 30, idle: false },
    },
    {
      id: "idle-rooms",
      title: "1,000 rooms of one idle player and 10 objects",
      options: { rooms: 1000, players: 1, objects: 10, idle: true },
    },
  ],
  notes: () => ["Jitter is the 99th percentile of how far the time between a room's ticks is from 33.3 ms."],
};
