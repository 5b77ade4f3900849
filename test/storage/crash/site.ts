// A program: one process of a cluster of saved rooms. A line on its input has it drain and end.
import { once } from "node:events";
import { World } from "synchronisable";
import { Rooms, redisStore } from "synchronisable/cluster";
import { serve } from "synchronisable/node";
import { postgresStorage } from "synchronisable/storage";
import { market, Purse } from "./market.js";

const { REDIS = "", POSTGRES = "", LEASE_MS, GAMES } = process.env;
const print = (line: object) => console.log(JSON.stringify(line));
const rooms = new Rooms({
  store: redisStore(REDIS),
  storage: postgresStorage(POSTGRES),
  leaseMs: Number(LEASE_MS),
  authenticate: (name) => String(name),
  identify: (name) => name,
});
rooms.on("error", ({ code, message }) => print({ error: `${code}: ${message}` }));
function makeWorld() {
  const world = new World(market);
  world.on("join", (peer) => world.spawn(new Purse(), { owner: peer }));
  world.handle("trade", (_, peer) => ++world.ownedBy(peer, Purse)[0].trades);
  world.on("tick", () => {
    for (const purse of world.all(Purse)) purse.coins++;
  });
  return world;
}
if (GAMES === "1") rooms.define("market", { saved: { keepMs: Infinity }, admit: () => true }, makeWorld);
const server = await serve(rooms, { port: 0 });
print({ url: server.url });
await once(process.stdin, "data");
await rooms.drain();
await server.close();
process.exit();
