import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { Beacon, classes, HOST, messages, now, Pad, PORT, percentile99, type Trial } from "./game.js";

const { lane, frameBytes, clients } = JSON.parse(process.argv[2]) as Trial;
const world = new World({ classes, messages, limits: { loginsPerMinute: Infinity } });
const beacon = world.spawn(new Beacon());
const ages: number[] = [];
world.on("join", (peer) => world.spawn(new Pad(), { owner: peer, audience: "owner" }));
world.on("tick", () => {
  Object.assign(beacon, { madeAt: now(), noise: new Uint8Array(randomBytes(frameBytes)) });
  for (const { pressedAt } of world.all(Pad)) ages.push(now() - pressedAt);
});

/** All that has left the interface, headers and resends included. */
function wireBytes(): number {
  const line = readFileSync("/proc/self/net/dev", "utf8").split("tun0:")[1];
  return Number(line.trim().split(/\s+/)[8]);
}

let last = { at: now(), cpu: process.cpuUsage(), bytes: 0 };
world.handle("lap", () => {
  const { user, system } = process.cpuUsage(last.cpu);
  const seconds = (now() - last.at) / 1000;
  const figures = {
    input: percentile99(ages.splice(0)),
    cpu: (user + system) / 1000 / seconds / clients,
    bytes: (wireBytes() - last.bytes) / seconds / clients,
  };
  last = { at: now(), cpu: process.cpuUsage(), bytes: wireBytes() };
  return figures;
});
await serve(world, { host: HOST, port: PORT, datagrams: lane ? { port: PORT } : undefined });
console.log("listening");
