import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { respond } from "../harness/child.js";
import { liveBytes } from "../harness/heap.js";
import { answerQuestions, isPartner, startPartner } from "../harness/partner.js";
import type { Figures } from "../harness/suite.js";
import { shared, Walker } from "./game.js";
import { type Crowd, sendCrowd } from "./visitors.js";

export interface Trial {
  cycles: number;
  /** Cycles between readings. */
  step: number;
}

const MIB = 2 ** 20;

async function measure({ cycles, step }: Trial, longer: number): Promise<Figures> {
  const world = new World({
    ...shared,
    authenticate: (name) => String(name),
    identify: (name) => name,
    tickRate: 60,
    limits: { resumeMs: 3000, perSecond: 5000 },
  });
  let left = 0;
  world.handle("chat", (text) => world.broadcast("chat", text));
  world.on("join", (peer) => {
    world.spawn(new Walker(), { owner: peer });
    // Still pending when the peer leaves, so that its timer and promise have to be let go.
    peer.request("unanswered", 0).catch(() => {});
  });
  world.on("leave", () => left++);
  const server = await serve(world, { host: "127.0.0.1", port: 0 });
  const visitors = startPartner<Crowd, number>();

  const figures: Figures = {};
  const heaps: number[] = [];
  for (let done = 0; done < cycles * longer; ) {
    done += await visitors.ask({ url: `ws://127.0.0.1:${server.port}`, first: done, count: step });
    await new Promise<void>((resolve) => {
      const stop = world.on("tick", () => {
        if (world.peers.size > 0) return;
        stop();
        resolve();
      });
    });
    if (left !== done) throw new Error(`${done} visitors came, but ${left} left`);
    const heap = (await liveBytes()) / MIB;
    const rss = process.memoryUsage.rss() / MIB;
    heaps.push(heap);
    Object.assign(figures, { [`heap@${done}`]: heap, [`rss@${done}`]: rss, heap, rss });
    console.error(`${done} cycles: live heap ${heap.toFixed(2)} MiB, RSS ${rss.toFixed(1)} MiB`);
  }
  await visitors.stop();
  await server.close();
  // The first half includes compiling, and tables growing to the size of the crowd.
  const half = heaps.slice(Math.floor((heaps.length - 1) / 2));
  return { ...figures, growth: ((figures.heap - half[0]) * MIB) / (Math.max(half.length - 1, 1) * step) };
}

if (isPartner) answerQuestions(sendCrowd);
else await respond(measure);
