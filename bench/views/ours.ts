import { setImmediate } from "node:timers/promises";
import type { Link } from "synchronisable";
import { runBots, VirtualClock } from "synchronisable/testing";
import { respond } from "../harness/child.js";
import { Inbox, memoryLink } from "../harness/memory-link.js";
import type { Meter } from "../harness/meter.js";
import { type Scene, TICK_RATE } from "../scene/scene.js";
import { measure, type Trial, type ViewServer } from "./measure.js";
import { classes, fail, viewedWorld } from "./our-world.js";
import { REPLICAS } from "./view.js";

const TICK_MS = 1000 / TICK_RATE;
const MAX_JOIN_TICKS = 60;

/** The whole library. Viewers that are not decoded are light bots, which acknowledge frames and answer pings. */
async function ours(scene: Scene, viewers: number, meter: Meter): Promise<ViewServer> {
  const [clock, botClock] = [new VirtualClock(), new VirtualClock()];
  const { world, objects } = viewedWorld(scene, { clock });
  const ups: Inbox[] = [];
  const downs: Inbox[] = [];
  const dial = (): Link => {
    const [up, down] = [new Inbox(), new Inbox()];
    ups.push(up);
    downs.push(down);
    world.accept(memoryLink(up, down, (bytes) => meter.countSent(bytes)));
    return memoryLink(down, up);
  };
  const bots = runBots({
    dial,
    classes,
    count: viewers,
    replicas: REPLICAS,
    auth: (index) => index,
    joinsPerSecond: Infinity,
    clock: botClock,
  });
  bots.on("error", fail);

  const runServer = (): void => {
    for (const up of ups) up.deliver();
    clock.advance(TICK_MS);
    world.tick();
  };
  const exchange = (): void => {
    meter.charge("server", runServer);
    for (const down of downs) down.deliver();
    botClock.advance(TICK_MS);
  };
  for (let tick = 0; bots.stats.connected < viewers; tick++) {
    if (tick === MAX_JOIN_TICKS) throw new Error(`The viewers are not ready after ${tick} ticks`);
    await setImmediate();
    exchange();
  }
  bots.takeStats();

  return {
    objects,
    replica: (viewer) => bots.all[viewer].client.all(classes.Unit),
    tick(): void {
      exchange();
      const { frames } = bots.takeStats();
      if (frames !== viewers) throw new Error(`Only ${frames} of ${viewers} viewers were sent a frame`);
    },
  };
}

await respond((trial: Trial, longer) => measure(ours, trial, longer));
