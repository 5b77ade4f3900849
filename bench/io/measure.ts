import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { decorate, message, Synchronisable, sync, t, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { runBots } from "synchronisable/testing";
import { respond } from "../harness/child.js";
import { answerQuestions, isPartner, startPartner } from "../harness/partner.js";
import type { Figures } from "../harness/suite.js";
import { Stopwatch } from "./stopwatch.js";

const WARM_UP_MS = 1500;
/** Just off the tick rate, so that inputs fall at every moment of a tick. */
const INPUT_RATE = 29;

export interface Trial {
  clients: number;
  seconds: number;
  worker?: boolean;
}

class Beacon extends Synchronisable {
  sentAt = 0;
}
decorate(Beacon, { sentAt: sync() });
const classes = { Beacon };
const messages = { input: message(t.number()) };

/** Milliseconds on a clock that both processes share. */
const now = (): number => Number(process.hrtime.bigint()) / 1e6;
const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

type Question = { url: string; count: number } | "take";

/** Each answer is the mean delay of the frames since the last. */
function runClients(): void {
  const delays: number[] = [];
  answerQuestions<Question, number>(async (question) => {
    if (question !== "take") {
      await runBots({
        ...question,
        classes,
        messages,
        joinsPerSecond: 1000,
        rate: INPUT_RATE,
        join: ({ client }) => client.watch(client.one(Beacon) as Beacon, "sentAt", (at) => delays.push(now() - at)),
        play: ({ client }) => client.send("input", now()),
      }).ready;
    }
    return mean(delays.splice(0)) || 0;
  });
}

async function measure({ clients, seconds, worker }: Trial, longer: number): Promise<Figures> {
  const world = new World({ classes, messages, tickRate: 30 });
  const beacon = world.spawn(new Beacon());
  const delays: number[] = [];
  world.handle("input", (sentAt) => void delays.push(now() - sentAt));
  world.on("tick", () => {
    beacon.sentAt = now();
  });
  const stopwatch = new Stopwatch();
  const server = await serve(stopwatch.watch(world as World), { port: 0, worker });
  const partner = startPartner<Question, number>();
  await partner.ask({ url: server.url, count: clients });
  await sleep(WARM_UP_MS);

  await partner.ask("take");
  delays.length = stopwatch.worldMs = 0;
  const [firstTick, before] = [world.tickNumber, performance.eventLoopUtilization()];
  await sleep(1000 * seconds * longer);
  const ticks = world.tickNumber - firstTick;
  const busy = performance.eventLoopUtilization(before).active / ticks;
  const [io, up, inputs] = [busy - stopwatch.worldMs / ticks, mean(delays), delays.length / ticks];
  const down = await partner.ask("take");
  if (world.peers.size !== clients) throw new Error(`Only ${world.peers.size} clients stayed`);
  await partner.stop();
  await server.close();
  return { io, busy, up, down, inputs };
}

if (isPartner) runClients();
else await respond(measure);
