// The least that a match can be: one buffer for each room and tick, with no deltas, acknowledgements or heartbeats.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { WebSocket, WebSocketServer } from "ws";
import { compete, HOST, type Match, TICK_MS } from "./measure.js";

await compete({
  async serve({ objects, idle }, startMatch) {
    const rooms = new Map<string | undefined, { match: Match; sockets: WebSocket[] }>();
    const open = (): { match: Match; sockets: WebSocket[] } => {
      const movers = Array.from({ length: objects }, () => ({ x: 0, y: 0, angle: 0 }));
      const room = { match: startMatch(movers), sockets: [] as WebSocket[] };
      const tick = (): void => {
        room.match.tick();
        const bytes = Buffer.allocUnsafe(5 * objects);
        movers.forEach(({ x, y, angle }, i) => {
          bytes.writeInt32LE(((16 * x) << 16) | ((16 * y) & 0xffff), 5 * i);
          bytes[5 * i + 4] = 40 * angle;
        });
        for (const socket of room.sockets) socket.send(bytes);
      };
      if (!idle) setInterval(tick, TICK_MS);
      return room;
    };
    const server = new WebSocketServer({ host: HOST, port: 0 });
    server.on("connection", (socket, { url }) => {
      const room = rooms.get(url) ?? open();
      const player = room.sockets.push(socket) - 1;
      rooms.set(url, room);
      socket.on("message", (bytes: Buffer) => room.match.steer(player, bytes.readFloatLE()));
    });
    await once(server, "listening");
    return (server.address() as AddressInfo).port;
  },
  async join(port, id, onFrame) {
    const roomID = id ?? crypto.randomUUID();
    const socket = new WebSocket(`ws://${HOST}:${port}/${roomID}`).on("message", onFrame);
    await once(socket, "open");
    return { roomID, steer: (heading) => socket.send(Float32Array.of(heading)) };
  },
});
