import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { connect, Synchronisable, sync, toClient, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { expect, onTestFinished, test, vi } from "vitest";

class Hand extends Synchronisable {
  @sync(toClient, { audience: "owner" }) cards = 0;
}

test("a departed peer that the game keeps does not keep those that it met", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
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
