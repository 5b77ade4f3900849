import { message, t } from "synchronisable";
import { serve } from "synchronisable/node";
import { runBots } from "synchronisable/testing";
import { TICK_RATE } from "../scene/scene.js";
import { classes, fail, viewedWorld } from "../views/our-world.js";
import { REPLICAS } from "../views/view.js";
import { type Crowd, compete, type GameServer, HOST, headingOf, JOINS_PER_SECOND } from "./measure.js";

const messages = { steer: message(t.float32()) };

await compete({
  async serve(scene, steer): Promise<GameServer> {
    const { world, objects } = viewedWorld(scene, { messages });
    world.handle("steer", (heading, peer) => steer(peer.auth.mover, heading));
    world.on("tick", () => scene.write(objects));
    const { port } = await serve(world, { port: 0, host: HOST, worker: process.env.BENCH_WORKER === "1" });
    world.stop();
    return { port, players: () => world.peers.size, tick: () => world.tick() };
  },
  async gather(port, count): Promise<Crowd> {
    const bots = runBots({
      url: `ws://${HOST}:${port}`,
      count,
      classes,
      messages,
      replicas: REPLICAS,
      joinsPerSecond: JOINS_PER_SECOND,
      rate: TICK_RATE,
      auth: (index) => index,
      play: ({ client, index }) => client.send("steer", headingOf(index)),
    });
    bots.on("error", fail);
    await bots.ready;
    return {
      take() {
        const { turns, frames, bytesReceived } = bots.takeStats();
        return { inputs: turns, frames, bytes: bytesReceived };
      },
      seen: () => [...bots.all[0].client.all(classes.Unit)].length,
      stop: () => bots.stop(),
    };
  },
});
