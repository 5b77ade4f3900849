import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type Caller, compete, HOST } from "./measure.js";

// Each process loads only its own half, as the server's takes a while.
await compete({
  async serve(): Promise<number> {
    const { Room, Server } = await import("@colyseus/core");
    const { WebSocketTransport } = await import("@colyseus/ws-transport");
    class Counter extends Room {
      override onCreate(): void {
        this.onMessage("next", (_client, value: number) => value + 1);
      }
    }
    const http = createServer();
    const transport = new WebSocketTransport({ server: http });
    const server = new Server({ transport, greet: false, gracefullyShutdown: false });
    server.define("counter", Counter);
    await server.listen(0, HOST);
    return (http.address() as AddressInfo).port;
  },
  async connect(port: number): Promise<Caller> {
    const { Client } = await import("@colyseus/sdk");
    const room = await new Client(`ws://${HOST}:${port}`).joinOrCreate("counter");
    return { next: (value) => room.request("next", value), close: () => room.leave() };
  },
});
