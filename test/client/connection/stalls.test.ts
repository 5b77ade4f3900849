import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { goOffline, inbox, lobby } from "../../support/lobby.js";

async function watched(joinOptions?) {
  const game = lobby();
  const alice = await game.join(joinOptions);
  const events = [];
  alice.client.on("stall", (stalled) => events.push(stalled));
  return { ...game, alice, events };
}

test.each([
  ["two seconds of a busy game", 30, 60],
  ["three seconds of one at rest", 300, 92],
])("a link that goes quiet is noticed within %s, and so is its return", async (_, before, ticks) => {
  const { alice, tick, events } = await watched();
  await tick(before);
  alice.network.stall();
  await tick(ticks);
  expect([alice.client.stalled, alice.client.status, events]).toEqual([true, "connected", [true]]);
  alice.network.unstall();
  await tick(1);
  expect([alice.client.stalled, events]).toEqual([false, [true, false]]);
});

test("a quiet world, a slow link and a page that was busy are no stall", async () => {
  const { alice, tick, clock, events } = await watched({ delay: 400, jitter: 100 });
  await tick(600);
  alice.network.stall("down");
  await tick(20);
  clock.skip(3000);
  clock.advance(0);
  alice.network.unstall();
  await tick(100);
  expect(events).toEqual([]);
});

test("a client is stalled while it reconnects, and not once it is closed", async () => {
  const { alice, tick, settle, events } = await watched();
  goOffline(alice);
  await tick(2);
  expect(events).toEqual([true]);
  alice.network.offline = false;
  await settle();
  expect(events).toEqual([true, false]);
  goOffline(alice);
  await tick(2);
  alice.client.close();
  expect(alice.client.stalled).toBe(false);
});

test("a listener that is added or removed during an event does not run in it", async () => {
  const { world, alice, tick } = await watched();
  const ran = [];
  const stops = range(3, (i) =>
    world.on("tick", () => {
      ran.push(i);
      if (i > 0 || ran.length > 1) return;
      stops[1]();
      world.on("tick", () => ran.push("new"));
    }),
  );
  inbox(alice.client);
  await tick(2);
  expect(ran).toEqual([0, 2, 0, 2, "new"]);
});
