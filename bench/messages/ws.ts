// The least that a request can be: eight bytes each way and a promise, with no timeout, checks or resuming.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { WebSocket, WebSocketServer } from "ws";
import { type Caller, compete, HOST } from "./measure.js";

function packet(id: number, value: number): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeUInt32LE(id, 0);
  bytes.writeUInt32LE(value, 4);
  return bytes;
}

await compete({
  async serve(): Promise<number> {
    const server = new WebSocketServer({ host: HOST, port: 0 });
    server.on("connection", (socket) =>
      socket.on("message", (bytes: Buffer) => socket.send(packet(bytes.readUInt32LE(0), bytes.readUInt32LE(4) + 1))),
    );
    await once(server, "listening");
    return (server.address() as AddressInfo).port;
  },
  async connect(port: number): Promise<Caller> {
    const socket = new WebSocket(`ws://${HOST}:${port}`);
    const pending = new Map<number, (value: number) => void>();
    let lastID = 0;
    socket.on("message", (bytes: Buffer) => {
      const id = bytes.readUInt32LE(0);
      pending.get(id)?.(bytes.readUInt32LE(4));
      pending.delete(id);
    });
    await once(socket, "open");
    return {
      next: (value) =>
        new Promise((resolve) => {
          pending.set(++lastID, resolve);
          socket.send(packet(lastID, value));
        }),
      close: () => socket.close(),
    };
  },
});
