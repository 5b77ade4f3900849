import { expect, test } from "vitest";
import { Actor, actorWith, classes, duo, history } from "../../support/actors.js";
import { framesTo, play, sizeOf } from "../../support/game.js";

const patient = { silenceMs: Infinity };

/** Twenty objects move at every tick, and the oldest makes way for a new one. */
function bustle(world) {
  const crowd = Array.from({ length: 20 }, () => world.spawn(new Actor()));
  return world.on("tick", () => {
    world.despawn(crowd.shift());
    crowd.push(world.spawn(actorWith({ friend: crowd[5] })));
    for (const actor of crowd) actor.x += actor.objectID % 7;
  });
}

test.each([
  ["age", {}, 61],
  ["bytes", { unackedMs: Infinity, unackedBytes: 500 }, 30],
])("a peer that stops reading is skipped by %s, and then gets the present with no replay", async (_, limits, most) => {
  const { world, alice, bob, tick, check } = await duo({ limits: { ...patient, ...limits } });
  const stop = bustle(world);
  await tick(10);
  alice.network.stall("down");
  const [slow, healthy] = [framesTo(alice), framesTo(bob)];
  await tick(2000);
  stop();
  expect(slow.length).toBeLessThanOrEqual(most);
  expect(alice.peer.stats.skippedFrames).toBe(2000 - slow.length);
  expect(healthy).toHaveLength(2000);
  check();
  slow.length = 0;
  alice.network.unstall();
  await tick(10);
  check();
  expect(slow).toHaveLength(1);
  expect(sizeOf(slow)).toBeLessThan(2000);
});

test("with the default limits, the server drops a peer that stops reading", async () => {
  const { world, alice, bob, tick } = await duo();
  bustle(world);
  const drops = [];
  world.on("drop", (peer, reason) => drops.push([peer.id, reason.code]));
  alice.network.offline = true;
  alice.network.stall("down");
  await tick(12 * 30);
  const before = alice.peer.stats.packetsSent;
  await tick(90);
  expect(drops).toEqual([[alice.peer.id, "silence"]]);
  expect([alice.peer.stats.packetsSent, bob.client.status]).toEqual([before, "connected"]);
});

test.each([
  [[-1], [1, 1]],
  [
    [1, -1],
    [1, 1],
  ],
  [
    [5, 5],
    [5, 5],
  ],
  [[], [2, 2]],
])("steps of %j that a peer skipped do not bend the steps %j after them", async (skipped, later) => {
  const { actor, bob, theirs, tick } = await duo({ limits: { unackedMs: 200 } });
  bob.network.stall("up");
  while (bob.peer.stats.skippedFrames === 0) {
    actor.x += 2;
    await tick();
  }
  for (const step of skipped) {
    actor.x += step;
    await tick();
  }
  bob.network.unstall();
  await tick();
  for (const step of [...later, ...later]) {
    actor.x += step;
    await tick();
    expect(theirs.x).toBe(actor.x);
  }
});

test("a peer that was skipped gets last values and its new rights, and no secret from in between", async () => {
  const { world, actor, alice, bob, theirs, tick, settle } = await duo({ limits: { unackedBytes: 1 } });
  const arrow = world.spawn(new Actor());
  await settle();
  const [landed, secrets] = [bob.see(arrow), history(bob, theirs, "secret")];
  bob.network.stall("down");
  actor.x++;
  await tick();
  world.despawn(Object.assign(arrow, { x: 9 }));
  for (const { peer } of [bob, alice, bob]) {
    world.setOwner(actor, peer);
    actor.secret++;
    await tick(2);
  }
  bob.network.unstall();
  await tick(10);
  theirs.score++;
  await settle();
  expect([landed.x, secrets, actor.score]).toEqual([9, [3], 1]);
});

test("a client whose writes are not acknowledged stops sending, and later sends the present", async () => {
  const { actor, alice, mine, tick, settle } = await duo({ limits: patient });
  alice.network.stall("up");
  const frames = framesTo(alice, "up");
  for (let i = 0; i < 600; i++) {
    mine.score++;
    await tick();
  }
  alice.network.unstall();
  await settle();
  expect(frames.length).toBeLessThan(70);
  expect(actor.score).toBe(600);
});

test("a first state over every cap, on a link slower than silenceMs, still arrives", async () => {
  const { world, join } = play({ classes, limits: { unackedBytes: 1000 } });
  const actor = world.spawn(actorWith({ name: "x".repeat(500_000) }));
  const { see } = await join({ bandwidth: 20_000 });
  expect(world.time).toBeGreaterThan(20);
  expect(see(actor).name).toHaveLength(500_000);
});

test("acknowledgements go about ten times a second, and the last frame before a lull gets one", async () => {
  const { actor, bob, tick } = await duo();
  let acknowledgements = 0;
  bob.network.tap((way, bytes) => way === "up" && bytes[0] === 5 && acknowledgements++);
  for (let i = 0; i < 92; i++) {
    actor.x++;
    await tick();
  }
  expect(acknowledgements).toBeGreaterThan(20);
  expect(acknowledgements).toBeLessThan(35);
  await tick(5 * 30);
  expect(bob.peer.stats.skippedFrames).toBe(0);
});
