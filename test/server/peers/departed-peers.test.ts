import { bidirectional, Client, connect, localDial, Synchronisable, sync, t, toClient, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { VirtualClock } from "synchronisable/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { collect } from "../../support/garbage.js";

class Hand extends Synchronisable {
  @sync(toClient, { audience: "owner" }) cards = 0;
}

test("a departed peer that the game keeps does not keep those that it met", async () => {
  // A simulation holds on to every peer, so this takes real sockets.
  const world = new World({ classes: { Hand }, tickRate: 200 });
  const server = await serve(world, { port: 0 });
  onTestFinished(() => server.close());
  const peers = [];
  let latest = null;
  world.on("join", (peer) => {
    world.spawn(new Hand(), { owner: peer });
    peers.push(new WeakRef(peer));
    latest = peer;
  });
  await Promise.all(Array.from({ length: 12 }, () => connect(server.url, { classes: { Hand } })));
  // All at once, so that each leaves with the others' objects in sight.
  for (const peer of world.peers) peer.close();
  await vi.waitFor(
    () => {
      collect();
      expect(peers.filter((peer) => peer.deref()).length).toBeLessThan(3);
    },
    { timeout: 3000 },
  );
  expect(latest.connected).toBe(false);
});

test("objects that everyone writes keep nothing for the writers that have left", async () => {
  class Wall extends Synchronisable {
    @sync(bidirectional, t.array(t.int())) marks = [];
  }
  const [classes, clock] = [{ Wall }, new VirtualClock()];
  const world = new World({ classes, clock });
  const walls = Array.from({ length: 200 }, () => world.spawn(new Wall(), { owner: "everyone" }));
  const tick = async () => {
    await new Promise(setImmediate);
    world.tick();
    clock.advance(1000 / 30);
    await new Promise(setImmediate);
  };
  const heapAfter = async (visits) => {
    for (let i = 0; i < visits; i++) {
      const client = new Client({ classes, clock, dial: localDial(world) });
      await tick();
      for (const { marks } of client.all(Wall)) marks.push(1);
      client.close();
      await tick();
      expect(walls.map(({ marks }) => marks.pop())).not.toContain(undefined);
    }
    // What is kept of recent edits is bounded, and starts afresh with the owner.
    for (const owner of [null, "everyone"] as const) for (const wall of walls) world.setOwner(wall, owner);
    clock.advance(60_000);
    await tick();
    collect();
    return process.memoryUsage().heapUsed;
  };
  const before = await heapAfter(50);
  expect((await heapAfter(100)) - before).toBeLessThan(1_500_000);
});
