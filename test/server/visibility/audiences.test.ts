import { grid, message, rpc, Synchronisable, sync, t, toClient } from "synchronisable";
import { describe, expect, test } from "vitest";
import { framesTo, play } from "../../support/game.js";

const allies = (peer, ship) => peer.data.team === ship.team;
class Ship extends Synchronisable {
  team = "red";
  cloaked = false;
  @sync(toClient, t.int()) x = 0;
  @sync(toClient, t.int()) y = 0;
  @sync(toClient, t.int(), { audience: allies }) gold = 0;
  @sync(toClient, t.array(t.int()), { audience: allies }) cards = [];
  @sync(toClient, t.struct({ goal: t.int() }), { audience: allies }) plan = { goal: 0 };
  @rpc(toClient, [t.int()]) shout(_what) {}
  @rpc(toClient, [t.int()], { audience: allies }) whisper(_what) {}
}
const classes = { Ship };
const messages = { orders: message(t.int()) };
const uncloaked = (peer, ship) => !ship.cloaked || allies(peer, ship);
const interest = grid({ x: "x", y: "y", cell: 64 });

async function start(options = {}) {
  const game = play({ classes, messages, ...options });
  const [red, blue] = [await game.join(), await game.join()];
  red.peer.data.team = "red";
  blue.peer.data.team = "blue";
  red.client.handle("orders", () => {});
  return { ...game, red, blue };
}

test("only the end of each tick decides what is shown", async () => {
  const { world, blue, tick } = await start();
  const [x, y, z] = [false, true, true].map((cloaked) =>
    world.spawn(Object.assign(new Ship(), { cloaked }), { audience: uncloaked }),
  );
  const events = [];
  blue.client.each(Ship, ({ objectID }) => {
    events.push(objectID);
    return () => events.push(-objectID);
  });
  await tick();
  const frames = framesTo(blue);
  x.cloaked = true;
  x.cloaked = false;
  await tick();
  expect(frames).toEqual([]);
  y.cloaked = false;
  x.cloaked = true;
  await tick();
  z.cloaked = false;
  world.despawn(z);
  y.x = 5;
  await tick();
  expect(events).toEqual([x.objectID, y.objectID, -x.objectID]);
  expect(blue.see(y).x).toBe(5);
});

test("a private list and struct follow their audience, and return to their initial values outside it", async () => {
  const { world, red, blue, tick } = await start();
  const ship = world.spawn(new Ship());
  await tick();
  ship.cards.push(7);
  ship.plan = { goal: 9 };
  const known = { cards: [7], plan: { goal: 9 } };
  const unknown = { cards: [], plan: { goal: 0 } };
  await tick();
  expect([red.see(ship), blue.see(ship)]).toMatchObject([known, unknown]);
  ship.team = "blue";
  await tick();
  expect([red.see(ship), blue.see(ship)]).toMatchObject([unknown, known]);
});

/** Each plays with a secret. With 0 nothing secret happens at all, so even the fact of a change must not show. */
const plots = {
  async "private fields"({ ship, tick }, secret) {
    for (let i = 0; i < 8; i++) {
      ship.gold += secret;
      if (secret) ship.cards.push(secret);
      ship.plan = { goal: secret * i };
      ship.x += i % 3;
      await tick();
    }
  },
  async "a field that changes as it is hidden"({ ship, tick }, secret) {
    ship.team = "blue";
    await tick(20);
    Object.assign(ship, { team: "red", gold: secret, cards: Array(secret % 100).fill(secret) });
    await tick(5);
    Object.assign(ship, { team: "blue", gold: 3, cards: [3] });
  },
  async "a jump under a cloak"({ ship, tick }, secret) {
    Object.assign(ship, { cloaked: true, x: secret });
    await tick(3);
    ship.cloaked = false;
    for (ship.x = 20; ship.x < 25; ship.x++) await tick();
  },
  async "a sleeper that is uncloaked"({ world, ship, tick }, secret) {
    Object.assign(ship, { cloaked: true, x: secret % 100 });
    ship.cards = Array(1 + (secret % 100)).fill(secret);
    world.sleep(ship);
    await tick(3);
    Object.assign(ship, { cloaked: false, team: "blue", x: 20, cards: [] });
  },
  async "a despawn under a cloak"({ world, ship }, secret) {
    Object.assign(ship, { cloaked: true, x: secret });
    world.despawn(ship);
  },
  async "the private fields of a despawned object"({ world, ship }, secret) {
    Object.assign(ship, { x: 1, gold: secret });
    world.despawn(ship);
  },
  async "calls and broadcasts"({ world, ship, tick }, secret) {
    if (secret) ship.whisper(secret);
    if (secret) world.broadcast("orders", secret, { audience: (peer) => allies(peer, ship) });
    await tick();
    ship.cloaked = true;
    if (secret) ship.shout(secret);
  },
};

async function expectNoLeak(options, plot) {
  const runs = [];
  for (const secret of [0, 777, 123456]) {
    const game = await start(options);
    const { world, red, blue, tick } = game;
    if (options.interest) {
      red.peer.view = { x: 0, y: 0, radius: 1e7 };
      blue.peer.view = { x: 0, y: 0, radius: 100 };
    }
    const frames = { red: framesTo(red), blue: framesTo(blue) };
    // It is first in line for a budget, so whatever it is charged shows in what the crowd gets.
    const ship = world.spawn(new Ship(), { audience: uncloaked, priority: 1000 });
    const crowd = Array.from({ length: 20 }, () => world.spawn(new Ship()));
    world.on("tick", () => {
      for (const other of crowd) other.y = world.tickNumber % 7;
    });
    await tick(30);
    expect(blue.see(ship)).toBeDefined();
    red.peer.bytesPerSecond = Infinity;
    await plot({ ...game, ship }, secret);
    await tick(40);
    runs.push({ red: frames.red.join(" "), blue: frames.blue.join(" ") });
  }
  for (const run of runs.slice(1)) {
    expect(run.blue).toBe(runs[0].blue);
    expect(run.red).not.toBe(runs[0].red);
  }
}

describe.each([
  ["plainly", {}],
  ["in a view", { interest }],
  ["under a budget", { limits: { bytesPerSecond: 600 } }],
])("an enemy's bytes, sent %s, do not depend on", (_, options) => {
  test.each(Object.entries(plots))("%s", (_, plot) => expectNoLeak(options, plot));
});

test.each(["moves", "is despawned"])("a peer's bytes do not say where an object %s out of view", (fate) =>
  expectNoLeak({ interest }, async ({ world, ship, tick }, secret) => {
    ship.x = 500 + secret;
    if (fate !== "moves") world.despawn(ship);
    await tick(2);
    ship.x = 10;
  }),
);

test("an audience is asked only about objects in view, and one that throws hides", async () => {
  const { world, blue, tick, takeErrors } = await start({ interest });
  blue.peer.view = { x: 0, y: 0, radius: 100 };
  const asked = new Set();
  const audience = (_, ship) => {
    asked.add(ship.x);
    if (ship.x === 2) throw new Error("oops");
    return true;
  };
  for (const x of [1, 2, 500]) world.spawn(Object.assign(new Ship(), { x }), { audience });
  await tick(3);
  expect(asked).toEqual(new Set([1, 2]));
  expect([...blue.client.all(Ship)].map(({ x }) => x)).toEqual([1]);
  expect(takeErrors()).toEqual([expect.stringContaining("callback-failed: The audience of a Ship")]);
});
