import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Client } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { POSITION_MAX } from "../scene/scene.js";
import { compete, HOST, TICK_MS } from "./measure.js";

const position = { min: 0, max: POSITION_MAX, bits: 16 } as const;
const Unit = schema({ x: t.quantized(position), y: t.quantized(position), angle: t.angle({ bits: 8 }) });
const State = schema({ units: t.array(Unit) });

// Each process loads only its own half, as the server's takes a while.
await compete({
  async serve({ players, objects, idle }, startMatch) {
    const { Room, Server } = await import("@colyseus/core");
    const { WebSocketTransport } = await import("@colyseus/ws-transport");
    class Arena extends Room {
      override onCreate(): void {
        const state = new State();
        const units = Array.from({ length: objects }, () => Object.assign(new Unit(), { x: 0, y: 0, angle: 0 }));
        const match = startMatch(units);
        state.units.push(...units);
        this.state = state;
        this.maxClients = players;
        this.onMessage("steer", (client: Client, heading: number) => match.steer(client.userData as number, heading));
        if (idle) {
          this.patchRate = TICK_MS;
          return;
        }
        // One timer for both, which is the least that it can do.
        this.patchRate = null;
        this.setSimulationInterval(() => {
          match.tick();
          this.broadcastPatch();
        }, TICK_MS);
      }
      override onJoin(client: Client): void {
        client.userData = this.clients.length - 1;
      }
    }
    const http = createServer();
    const server = new Server({
      transport: new WebSocketTransport({ server: http }),
      greet: false,
      gracefullyShutdown: false,
    });
    server.define("match", Arena);
    await server.listen(0, HOST);
    return (http.address() as AddressInfo).port;
  },
  async join(port, id, onFrame) {
    const { Client } = await import("@colyseus/sdk");
    const client = new Client(`ws://${HOST}:${port}`);
    const room = await (id ? client.joinById(id) : client.create("match"));
    room.reconnection.enabled = false;
    room.onStateChange(onFrame);
    return { roomID: room.roomId, steer: (heading) => room.send("steer", heading) };
  },
});
