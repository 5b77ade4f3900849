import { inOwnProcess } from "../harness/parent.js";
import type { Row, Suite } from "../harness/suite.js";
import type { Trial } from "../rooms/measure.js";

function idle(id: string, title: string, occupied: boolean): Row<Trial> {
  return { id, title, options: { kind: "idle", rooms: 1000, occupied }, nodeFlags: ["--expose-gc"] };
}

function joins(id: string, title: string, redis: boolean, redirected = false): Row<Trial> {
  return { id, title, options: { kind: "joins", players: 600, redis, redirected } };
}

export const rooms: Suite<Trial> = {
  id: "rooms",
  title: "Rooms of four seats and ten objects, with players on loopback WebSockets",
  onRequest: true,
  contenders: { ours: inOwnProcess(new URL("../rooms/measure.ts", import.meta.url)) },
  columns: [
    { figure: "busy", title: "% of a core" },
    { figure: "heap", title: "Added heap MiB" },
    { figure: "rss", title: "RSS MiB" },
    { figure: "joins", title: "Joins a second", moreIsBetter: true },
    { figure: "joinCpu", title: "Server CPU ms a join" },
  ],
  rows: [
    idle("empty", "1,000 empty rooms", false),
    idle("occupied", "1,000 rooms, one idle player each", true),
    joins("joins-memory", "600 joins, memory store", false),
    joins("joins-redis", "600 joins, Redis", true),
    joins("joins-redirected", "600 joins, Redis, each redirected", true, true),
  ],
  notes: () => [
    "A join runs from dialling to the first state. Players stay, so the figures include ticking the rooms so far, and the pings that set each new client's clock. " +
      "All clients share one other process. A redirect is between two servers in the measured process.",
  ],
};
