import { connect, World } from "synchronisable";
import { memoryStore, Rooms } from "synchronisable/cluster";
import { serve } from "synchronisable/node";
import { expect, onTestFinished, test } from "vitest";

test("players who join two processes at once fill rooms without overselling", async () => {
  const store = memoryStore();
  const urls = [];
  for (let i = 0; i < 2; i++) {
    const rooms = new Rooms({ store, authenticate: (name) => name, identify: String });
    rooms.define("table", { seats: 4 }, () => new World());
    const server = await serve(rooms, { port: 0 });
    onTestFinished(() => server.close());
    urls.push(server.url);
  }
  const join = (i) => connect(urls[i % 2], { auth: `player ${i}`, room: { type: "table" }, reconnect: false });
  const clients = await Promise.all(Array.from({ length: 16 }, (_, i) => join(i)));
  const counts = new Map();
  for (const { roomID } of clients) counts.set(roomID, (counts.get(roomID) ?? 0) + 1);
  expect(Math.max(...counts.values())).toBe(4);
  expect(counts.size).toBeLessThanOrEqual(5);
  expect((await join(3)).roomID).toBe(clients[3].roomID);
});
