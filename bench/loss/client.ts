import { setTimeout } from "node:timers/promises";
import { datagrams } from "synchronisable/datagrams";
import { connect } from "synchronisable/node";
import { Beacon, classes, HOST, messages, now, Pad, PORT, percentile99, type Trial } from "./game.js";

const trial = JSON.parse(process.argv[2]) as Trial;
const options = { classes, messages, datagrams: trial.lane ? datagrams : undefined };
const clients = await Promise.all(
  Array.from({ length: trial.clients }, () => connect(`ws://${HOST}:${PORT}`, options)),
);
const ages: number[] = [];
setInterval(() => {
  for (const client of clients) {
    for (const pad of client.all(Pad)) pad.pressedAt = now();
    client.flush();
  }
}, 1000 / 30);
setInterval(() => {
  for (const client of clients) ages.push(now() - (client.one(Beacon)?.madeAt ?? 0));
}, 7);

await setTimeout(3000);
while (trial.lane && !clients.every(({ stats }) => stats.datagrams.up)) await setTimeout(100);
await clients[0].request("lap", undefined, { timeoutMs: 60_000 });
ages.length = 0;
await setTimeout(1000 * trial.seconds);
const state = percentile99(ages);
console.log(JSON.stringify({ state, ...(await clients[0].request("lap", undefined, { timeoutMs: 60_000 })) }));
process.exit(0);
