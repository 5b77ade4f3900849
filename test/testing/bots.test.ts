import { localDial, message, Synchronisable, sync, t, toClient, toServer, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { runBots } from "synchronisable/testing";
import { expect, onTestFinished, test } from "vitest";
import { failure, play } from "../support/game.js";

class Ship extends Synchronisable {
  @sync(toClient) x = 0;
  @sync(toClient) log = "";
  @sync(toServer) throttle = 0;
}
const classes = { Ship };
const messages = { steer: message(t.int()) };

function crowd(options, worldOptions = {}) {
  const game = play({ classes, messages, ...worldOptions });
  const bots = runBots({ dial: localDial(game.world), clock: game.clock, classes, messages, ...options });
  const errors = [];
  bots.on("error", (error) => errors.push(error));
  return { ...game, bots, errors };
}

test("bots join at the given pace, each with its own credentials", async () => {
  const options = { count: 4, joinsPerSecond: 2, auth: (index) => ({ index }) };
  const { world, bots, tick } = crowd(options, { authenticate: (auth) => auth });
  await tick(25);
  expect(bots.stats.connected).toBe(2);
  await tick(30);
  await bots.ready;
  expect([...world.peers].map(({ auth }) => auth)).toEqual([0, 1, 2, 3].map((index) => ({ index })));
});

test("each bot plays at its rate, and turns that a busy process misses are counted", async () => {
  const joined = [];
  const { world, clock, bots, tick } = crowd({
    count: 3,
    replicas: 1,
    rate: 10,
    joinsPerSecond: Infinity,
    join: ({ index }) => joined.push(index),
    play: ({ client, index }) => client.send("steer", index),
  });
  const heard = [0, 0, 0];
  world.handle("steer", (index) => heard[index]++);
  await tick(20);
  // Off the beat, so that no turn falls on the edge of the second that is counted.
  clock.advance(10);
  await tick(3);
  heard.fill(0);
  bots.takeStats();
  await tick(30);
  expect([joined, heard]).toEqual([
    [0, 1, 2],
    [10, 10, 10],
  ]);
  expect(bots.takeStats()).toMatchObject({ connected: 3, turns: 30, missedTurns: 0 });
  clock.skip(1000);
  clock.advance(0);
  const { turns, missedTurns } = bots.takeStats();
  expect([turns, turns + missedTurns]).toEqual([3, 30]);
});

test("a light bot keeps its first state, still writes, and is never skipped, even with frames in parts", async () => {
  const { world, bots, tick, errors } = crowd({ count: 2, replicas: 1 });
  const ship = world.spawn(Object.assign(new Ship(), { x: -1, log: "a".repeat(70_000) }));
  world.on("join", (peer) => world.spawn(new Ship(), { owner: peer }));
  await tick(10);
  const [full, light] = bots.all.map(({ client }) => client);
  for (let x = 0; x < 400; x++) {
    ship.x = x;
    if (x % 100 === 0) ship.log = String(x).repeat(70_000);
    light.owned(Ship)[0].throttle = x;
    await tick();
  }
  await tick(5);
  expect([full.get(ship.objectID).x, light.get(ship.objectID).x]).toEqual([399, -1]);
  expect(world.get(light.owned(Ship)[0].objectID).throttle).toBe(399);
  expect([world.stats.skippedFrames, errors]).toEqual([0, []]);
  expect(bots.stats).toMatchObject({ connected: 2, bytesReceived: expect.closeTo(world.stats.bytesSent, -3) });
});

test("a refused bot rejects ready, and a kicked one is lost and plays no more", async () => {
  const options = { count: 2, auth: (index) => index, play() {} };
  const { world, bots, tick, errors } = crowd(options, { authenticate: (index) => index === 0 });
  await tick(10);
  await expect(bots.ready).rejects.toBe(errors[0]);
  for (const peer of world.peers) peer.close();
  await tick(2);
  expect(bots.takeStats()).toMatchObject({ connected: 0, lost: 2 });
  await tick(10);
  expect([bots.takeStats().turns, errors[1].code]).toEqual([0, "kicked"]);
});

test("a callback that throws is reported, and its bot plays on", async () => {
  const { bots, tick, errors } = crowd({ count: 1, play: () => JSON.parse("{") });
  await tick(10);
  expect(errors.length).toBeGreaterThan(3);
  expect([errors[0], errors.length]).toEqual([failure("callback-failed", "play"), bots.stats.turns]);
});

test("stopping during the ramp leaves no peer and no timer", async () => {
  const { world, clock, bots, tick, errors } = crowd({ count: 100, joinsPerSecond: 10, play() {} });
  await tick(10);
  bots.stop();
  await tick(60);
  await expect(bots.ready).rejects.toEqual(failure("closed"));
  expect([bots.all.length, world.peers.size, clock.timers, errors]).toEqual([4, 0, 0, []]);
});

test.each([
  { url: undefined },
  { count: 0 },
  { count: 1.5 },
  { rate: 0 },
  { replicas: -1 },
  { auth: "a" },
  { cuont: 1 },
])("runBots refuses %o", (options) => {
  const given = { dial: "url" in options ? undefined : localDial(new World()), count: 1, ...options };
  expect(() => runBots(given)).toThrow(failure("bad-option"));
});

test("bots play over WebSockets", async () => {
  const world = new World({ classes, messages });
  const server = await serve(world, { port: 0 });
  const steer = ({ client, index }) => client.send("steer", index);
  const bots = runBots({ url: server.url, count: 3, replicas: 1, classes, messages, play: steer });
  onTestFinished(() => {
    bots.stop();
    return server.close();
  });
  const heard = new Set();
  await new Promise((resolve) => world.handle("steer", (index) => heard.add(index).size === 3 && resolve(null)));
  expect(bots.stats).toMatchObject({ connected: 3, lost: 0 });
});
