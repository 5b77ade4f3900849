import { grid, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { play } from "./support/game.js";

class Ship extends Synchronisable {
  @sync(toClient, t.fixed(0.1)) x = 0;
  @sync(toClient, t.fixed(0.1)) y = 0;
}
const classes = { Ship };
const interest = grid({ x: "x", y: "y", cell: 64 });

test("an object enters a view at its edge, and leaves at the end of its margin", async () => {
  const { world, join, settle } = play({ classes, interest });
  const alice = await join();
  alice.peer.view = { x: 0, y: 0, radius: 100 };
  const ship = world.spawn(new Ship());
  const seen = [];
  for (const x of [105, 100, 110, 111, 105, -3]) {
    ship.x = x;
    await settle();
    seen.push(alice.see(ship)?.x);
  }
  expect(seen).toEqual([undefined, 100, 110, undefined, undefined, -3]);
});

test("a budget holds while the first state streams in and while everything moves, and all catches up", async () => {
  const { world, join, tick, settle } = play({ classes, limits: { bytesPerSecond: 3000 } });
  const ships = Array.from({ length: 1000 }, (_, i) => Object.assign(world.spawn(new Ship()), { x: i }));
  const alice = await join();
  expect(alice.client.all(Ship).size).toBe(1000);
  const stop = world.on("tick", () => {
    for (const ship of ships) ship.y += 1;
  });
  await tick(150);
  const { bytesSent, seconds } = alice.peer.stats;
  expect(bytesSent / seconds).toBeGreaterThan(2700);
  expect(bytesSent / seconds).toBeLessThan(3100);
  expect(ships.filter((ship) => alice.see(ship).y === 0)).toEqual([]);
  stop();
  await settle();
});
