import { message, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { framesTo, play } from "../support/game.js";

class Dot extends Synchronisable {
  @sync(toClient, t.float32()) x = 0;
  @sync(toClient, t.float32(), { audience: "owner" }) secret = 0;
  @sync(toClient, t.struct({ y: t.float32() })) at = { y: 0 };
}
class Spot extends Dot {}
const options = { classes: { Dot, Spot }, messages: { age: message(t.string(), t.int()) }, delay: 50 };

test("both ends count exactly what crossed the link", async () => {
  const { world, dial, settle } = play({ ...options, delay: 0 });
  const { client, network } = dial();
  await settle();
  const [peer] = world.peers;
  const sizes = { up: [], down: [] };
  for (const end of [world, peer, client]) end.takeStats();
  network.tap((way, bytes) => sizes[way].push(bytes.length));
  world.handle("age", () => 1);
  client.send("age", "a");
  client.request("age", "b");
  await settle();
  const counts = (name, way, messages) => ({
    [`bytes${name}`]: sizes[way].reduce((sum, size) => sum + size),
    [`packets${name}`]: sizes[way].length,
    [`messages${name}`]: messages,
  });
  expect(client.takeStats()).toMatchObject({ ...counts("Sent", "up", 2), ...counts("Received", "down", 1) });
  for (const end of [world, peer]) {
    expect(end.takeStats()).toMatchObject({ ...counts("Sent", "down", 1), ...counts("Received", "up", 2) });
  }
});

test("takeStats starts afresh and stats does not, through a resume and a departure", async () => {
  const { world, join, tick, settle } = play(options);
  const { client, peer, network } = await join();
  world.handle("age", () => 1);
  for (const _ of [1, 2]) {
    for (const end of [world, peer, client]) end.takeStats();
    client.send("age", "a");
    await tick(90);
    expect(world.takeStats()).toMatchObject({ messagesReceived: 1, ticks: 90, seconds: expect.closeTo(3), peers: 1 });
    expect([peer.takeStats().messagesReceived, client.takeStats().messagesSent]).toEqual([1, 1]);
    for (const end of [world, peer, client]) expect(end.stats.roundTripMs).toBeCloseTo(100, 0);
    await settle(network.cut());
  }
  expect([peer.stats.messagesReceived, client.stats.messagesSent]).toEqual([2, 2]);
  await settle(client.close());
  expect(world.stats).toMatchObject({ messagesReceived: 2, peers: 0, bytesSent: peer.stats.bytesSent });
});

test("tick times are the last, the mean and the longest", () => {
  const { world, clock } = play(options);
  const costs = [8, 2, 3];
  world.on("tick", () => clock.advance(costs.shift()));
  world.tick();
  world.tick();
  expect(world.takeStats()).toMatchObject({ tickMs: 2, meanTickMs: 5, maxTickMs: 8 });
  world.tick();
  expect([world.takeStats().maxTickMs, world.stats.maxTickMs]).toEqual([3, 8]);
});

test("measureFields counts each field's bytes for each peer that gets it, while it is on", async () => {
  const { world, join, tick, settle } = play(options);
  const [alice] = [await join(), await join()];
  const dots = [
    world.spawn(new Dot(), { owner: alice.peer }),
    world.spawn(new Spot(), { owner: alice.peer, audience: "owner" }),
  ];
  await settle();
  const move = async () => {
    for (let i = 0; i < 8; i++) {
      for (const dot of dots) dot.x = dot.secret = dot.at.y = dot.x + 0.5;
      await tick();
    }
    return world.takeStats();
  };
  expect((await move()).bytesByField).toEqual({});
  world.measureFields();
  // A float32 on a steady course takes 2 bits. One with an audience is not guessed from its course.
  const { bytesByField, bytesByClass } = await move();
  expect(bytesByField).toEqual({
    "Dot.x": 4,
    "Dot.at.y": 4,
    "Dot.secret": 30,
    "Spot.x": 2,
    "Spot.at.y": 2,
    "Spot.secret": 30,
  });
  expect(bytesByClass).toEqual({ Dot: 38, Spot: 34 });
  world.measureFields(false);
  expect((await move()).bytesByClass).toEqual({ Dot: 0, Spot: 0 });
  expect(world.stats.bytesByClass).toEqual(bytesByClass);
});

test("measureFields counts predicted changes and patches as they are sent, and changes no frame", async () => {
  class Walker extends Synchronisable {
    @sync(toClient, t.int()) x = 0;
    @sync(toClient, t.array(t.int({ min: 0, max: 255 }))) trail = Array(100).fill(0);
  }
  const run = async (measure) => {
    const { world, join, tick } = play({ classes: { Walker } });
    const walker = world.spawn(new Walker());
    world.on("tick", () => {
      walker.x += 1000;
      walker.trail[50]++;
    });
    const alice = await join();
    await tick(5);
    world.measureFields(measure);
    const frames = framesTo(alice);
    await tick(8);
    return { frames, bytes: world.stats.bytesByField };
  };
  const [plain, measured] = [await run(false), await run(true)];
  expect(measured.frames).toEqual(plain.frames);
  // A steady mover takes one bit a tick.
  expect(measured.bytes["Walker.x"]).toBe(1);
  expect(measured.bytes["Walker.trail"]).toBeGreaterThan(8 * 2);
  expect(measured.bytes["Walker.trail"]).toBeLessThan(8 * 6);
});
