import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@colyseus/core";
import { Encoder, StateView } from "@colyseus/schema";
import { TICK_RATE } from "../scene/scene.js";
import { ViewedState, type Viewer } from "../views/colyseus-state.js";
import { REPLICAS } from "../views/view.js";
import { type Crowd, compete, type GameServer, HOST, headingOf, JOINS_PER_SECOND } from "./measure.js";

const ROOM_ID = "arena";
/** Inputs are sent in this many turns within each tick, as ours are spread over it. */
const PHASES = 16;

// Each process loads only its own half, as the server's takes a while.
await compete({
  async serve(scene, steer): Promise<GameServer> {
    const { matchMaker, Room, Server } = await import("@colyseus/core");
    const { WebSocketTransport } = await import("@colyseus/ws-transport");
    // Every view's patch of one tick has to fit.
    Encoder.BUFFER_SIZE = 32 * 1024 * 1024;
    const viewed = new ViewedState(scene);
    const viewers = new Map<Client, Viewer>();
    class Arena extends Room {
      override onCreate(): void {
        this.roomId = ROOM_ID;
        this.autoDispose = false;
        this.patchRate = null;
        this.state = viewed.state;
        this.onMessage("steer", (client, heading: number) => steer(viewers.get(client)?.mover ?? 0, heading));
      }
      override onJoin(client: Client, { mover }: { mover: number }): void {
        client.view = new StateView();
        viewers.set(client, { mover, view: client.view, seen: [] });
      }
      override onLeave(client: Client): void {
        viewers.delete(client);
      }
    }
    const http = createServer();
    const transport = new WebSocketTransport({ server: http });
    const server = new Server({ transport, greet: false, gracefullyShutdown: false });
    server.define("arena", Arena);
    await server.listen(0, HOST);
    await matchMaker.createRoom("arena", {});
    const room = matchMaker.getLocalRoomById(ROOM_ID);
    return {
      port: (http.address() as AddressInfo).port,
      players: () => viewers.size,
      tick(): void {
        scene.write(viewed.objects);
        viewed.updateViews(viewers.values());
        room.broadcastPatch();
      },
    };
  },

  async gather(port, count): Promise<Crowd> {
    const { Client } = await import("@colyseus/sdk");
    const client = new Client(`ws://${HOST}:${port}`);
    let counts = { inputs: 0, frames: 0, bytes: 0 };
    const rooms = await Promise.all(
      Array.from({ length: count }, async (_, mover) => {
        await sleep((1000 * mover) / JOINS_PER_SECOND);
        const room = await client.joinById(ROOM_ID, { mover });
        const { serializer } = room;
        const decode = serializer.patch.bind(serializer);
        // Like our light bots, all but a few leave their patches undecoded.
        serializer.patch = (bytes, cursor) => {
          counts.frames++;
          counts.bytes += bytes.length;
          return mover < REPLICAS ? decode(bytes, cursor) : [];
        };
        return room;
      }),
    );

    const startedAt = performance.now();
    let turn = 0;
    const timer = setInterval(() => {
      const due = Math.floor(((performance.now() - startedAt) * TICK_RATE * PHASES) / 1000);
      for (turn = Math.max(turn, due - PHASES); turn < due; turn++) {
        for (let bot = turn % PHASES; bot < count; bot += PHASES) {
          rooms[bot].send("steer", headingOf(bot));
          counts.inputs++;
        }
      }
    }, 1);
    return {
      take() {
        const taken = counts;
        counts = { inputs: 0, frames: 0, bytes: 0 };
        return taken;
      },
      seen: () => rooms[0].state.units?.length ?? 0,
      stop(): void {
        clearInterval(timer);
        for (const room of rooms) void room.leave();
      },
    };
  },
});
