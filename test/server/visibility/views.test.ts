import { grid, type Interest, Synchronisable, sync, t, toClient, World } from "synchronisable";
import { expect, test } from "vitest";
import { Dice } from "../../model/dice.js";
import { failure, framesTo, play } from "../../support/game.js";

class Ship extends Synchronisable {
  @sync(toClient) x = 0;
  @sync(toClient) y = 0;
  deep = { z: 0 };
}
class Tanker extends Ship {}
class Score extends Synchronisable {
  @sync(toClient, t.int()) points = 0;
}
const classes = { Ship, Tanker, Score };
const flat = { x: "x", y: "y", cell: 64, global: [Score] };
const ids = (objects) => [...objects].map(({ objectID }) => objectID).sort((a, b) => a - b);

async function start(interest = grid(flat)) {
  const game = play({ classes, interest });
  const alice = await game.join();
  alice.peer.view = { x: 0, y: 0, z: 0, radius: 100 };
  const put = (x, options = {}, Class = Ship) => Object.assign(game.world.spawn(new Class(), options), { x });
  /** Where the ships that alice has after one more tick are. */
  const seen = async () => {
    await game.tick();
    return [...alice.client.all(Ship)].map(({ x }) => x).sort((a, b) => a - b);
  };
  return { ...game, alice, put, seen };
}

const layouts = [
  ["around zero", 0, 10],
  ["negative", -1e4, 10],
  ["huge", 2 ** 52, 16],
  ["past any cell number", -(2 ** 600), 2 ** 590],
  ["sparse", 0, 2 ** 32],
  ["all in one cell", 32, 1 / 4],
];

test.each(layouts.flatMap((layout) => [2, 3].map((axes) => [axes, ...layout])))(
  "views and near agree with brute force in %i dimensions: %s",
  async (axes, _, origin, unit) => {
    const { world, alice, put, tick } = await start(grid(axes === 3 ? { ...flat, z: "deep.z" } : flat));
    const dice = new Dice(axes);
    const anywhere = () => origin + (dice.below(41) - 20) * unit;
    const scatter = (ship) => Object.assign(ship, { x: anywhere(), y: anywhere(), deep: { z: anywhere() } });
    const ships = Array.from({ length: 150 }, () => scatter(put(0)));
    let before = new Set();
    let sightings = 0;
    for (let round = 0; round < 25; round++) {
      for (const ship of ships) if (dice.oneIn(4)) scatter(ship);
      world.despawn(ships[round]);
      ships[round] = scatter(put(0));
      // A quarter keeps whole positions off the edge, where rounding would decide.
      const [a, b, c, margin] = [18, 18, 18, 5].map((most, i) => (dice.below(most) + (i < 3 ? 0.25 : 0)) * unit);
      const size = dice.pick([{ radius: a }, { halfWidth: a, halfHeight: b, halfDepth: dice.pick([c, undefined]) }]);
      const view = { x: anywhere(), y: anywhere(), z: anywhere(), margin, ...size };
      const within = ({ x, y, deep }, extra) => {
        const [dx, dy, dz] = [x - view.x, y - view.y, axes === 3 ? deep.z - view.z : 0].map(Math.abs);
        if (size.radius) return Math.hypot(dx, dy, dz) <= a + extra;
        return dx <= a + extra && dy <= b + extra && dz <= (size.halfDepth ?? Infinity) + extra;
      };
      alice.peer.view = view;
      expect(ids(world.near(Ship, view))).toEqual(ids(ships.filter((ship) => within(ship, 0))));
      await tick();
      before = new Set(ships.filter((ship) => within(ship, before.has(ship) ? margin : 0)));
      expect(ids(alice.client.all(Ship))).toEqual(ids(before));
      sightings += before.size;
    }
    expect(sightings).toBeGreaterThan(100);
  },
);

test("an object enters a view at its edge, and leaves at the end of its margin", async () => {
  const { put, seen } = await start();
  const ship = put(0);
  const sightings = [];
  for (ship.x of [105, 100, 110, 111, 105, -3]) sightings.push(await seen());
  expect(sightings).toEqual([[], [100], [110], [], [], [-3]]);
});

test("a view follows its object, stays where that was despawned, and can be changed in place", async () => {
  const { world, alice, put, seen } = await start();
  const [ship] = [1, 50, 1000].map((x) => put(x));
  alice.peer.view = { follow: ship, radius: 100 };
  expect(await seen()).toEqual([1, 50]);
  ship.x = 990;
  expect(await seen()).toEqual([990, 1000]);
  world.despawn(ship);
  ship.x = 0;
  expect(await seen()).toEqual([1000]);
  alice.peer.view.radius = Infinity;
  expect(await seen()).toEqual([50, 1000]);
});

test("without a view a peer has global objects and its own, if their audiences agree", async () => {
  const { world, alice, put, seen } = await start();
  const owner = alice.peer;
  const score = world.spawn(new Score());
  const mine = put(5000, { owner });
  put(1);
  put(2, { owner: "everyone" });
  put(3, { owner, audience: () => false });
  world.spawn(new Score(), { audience: "owner" });
  expect(await seen()).toEqual([1, 2, 5000]);
  owner.view = null;
  expect(await seen()).toEqual([5000]);
  world.setOwner(mine, null);
  expect(await seen()).toEqual([]);
  expect(ids(alice.client.all(Score))).toEqual(ids([score]));
});

test("a position that is not finite is reported once, and the last good one stands", async () => {
  const { alice, put, tick, takeErrors } = await start();
  const [inside, outside, never] = [10, 500, NaN].map((x) => put(x));
  alice.peer.view = { follow: inside, radius: 100 };
  await tick();
  inside.x = NaN;
  outside.x = Infinity;
  await tick(3);
  expect(ids(alice.client.all(Ship))).toEqual(ids([inside]));
  expect(takeErrors()).toEqual([expect.stringMatching(/^bad-position: .*Ship.*x NaN/)]);
  never.x = 0;
  await tick();
  expect(alice.see(never)).toBeDefined();
});

test("mistakes in grids and views are thrown where they are made", async () => {
  const { world, alice } = await start();
  const look = (view) => () => Object.assign(alice.peer, { view });
  const here = { x: 0, y: 0 };
  for (const size of [{}, { radius: -1 }, { radius: NaN }, { radius: "5" }, { halfWidth: 1 }, { raduis: 1 }])
    expect(look({ ...here, ...size })).toThrow(failure("bad-option"));
  expect(look({ ...here, radius: 1, margin: -1 })).toThrow(failure("bad-option"));
  for (const centre of [{}, { x: NaN, y: 0 }, { follow: new Score() }])
    expect(look({ ...centre, radius: 1 })).toThrow(failure("bad-position"));
  expect(() => world.near(Score, { ...here, radius: 1 })).toThrow(failure("bad-option", "global"));
  expect(() => new World({ classes }).near(Ship, { ...here, radius: 1 })).toThrow(failure("bad-option", "interest"));
  expect(() => grid({ ...flat, cell: 0 })).toThrow(failure("bad-option"));
  expect(() => new World({ classes, interest: grid({ ...flat, global: [] }) })).toThrow(
    failure("unplaced-class", "Score"),
  );
});

test("a sleeper's move is noticed within a second, and it is never shown where it no longer is", async () => {
  const { world, alice, put, seen, tick } = await start();
  const ships = [10, 500, 1000].map((x) => put(x));
  for (const ship of ships) world.sleep(ship);
  await tick();
  ships[0].x = 700;
  ships[1].x = 20;
  await tick(29);
  expect(await seen()).toEqual([20]);
  ships[2].x = 5000;
  alice.peer.view = { x: 1000, y: 0, radius: 100 };
  expect(await seen()).toEqual([]);
});

test("inside a tick, near follows steps, spawns and despawns, and a jump once the object is woken", async () => {
  const { world, put, tick } = await start();
  const [walker, doomed, jumper, sleeper] = [140, 5, 5000, 6000].map((x) => put(x));
  world.sleep(sleeper);
  // With few cells in use, a search would look at them all.
  for (let i = 1; i < 99; i++) put(-1000 * i);
  await tick();
  const answers = [];
  const ask = (Class = Ship) => answers.push(world.near(Class, { x: 0, y: 0, radius: 120 }).map(({ x }) => x));
  world.on("tick", () => {
    ask();
    walker.x = 115;
    world.despawn(doomed);
    put(7, {}, Tanker);
    ask();
    ask(Tanker);
    jumper.x = 1;
    sleeper.x = 2;
    world.wake(jumper);
    world.wake(sleeper);
    ask();
  });
  await tick();
  expect(answers.map((xs) => xs.sort((a, b) => a - b))).toEqual([[5], [7, 115], [7], [1, 2, 7, 115]]);
});

/** Sees everything with the view's own `x`. */
const lanes: Interest = () => {
  const ships = new Map();
  const distance = (key, view) => {
    if (view.x < 0) throw new Error("no such lane");
    return ships.get(key).x === view.x ? 0 : Infinity;
  };
  return {
    places: (sample) => sample instanceof Ship,
    add: (key, ship) => ships.set(key, ship),
    remove: (key) => ships.delete(key),
    update() {},
    distance,
    search(view, found) {
      for (const key of ships.keys()) if (distance(key, view) === 0) found(key, 0);
    },
  };
};

test("a game's own interest decides views and near, and one that throws hides", async () => {
  const { world, alice, put, seen, takeErrors } = await start(lanes);
  const ships = [1, 2, 2].map((x) => put(x));
  alice.peer.view = { x: 2 };
  expect(await seen()).toEqual([2, 2]);
  world.despawn(ships[1]);
  expect(await seen()).toEqual([2]);
  expect(ids(world.near(Ship, { x: 1 }))).toEqual(ids([ships[0]]));
  alice.peer.view = { x: -1 };
  expect(await seen()).toEqual([]);
  expect(takeErrors()).toEqual([expect.stringContaining("callback-failed: The interest")]);
});

test("what a peer costs does not grow with the part of the world that it cannot see", async () => {
  const costs = [];
  for (const strangers of [0, 2000]) {
    const cost = { audiences: 0, reads: 0, bytes: 0 };
    const { world, join, put, tick } = await start();
    const audience = () => ++cost.audiences > 0;
    const ships = Array.from({ length: 10 + strangers }, (_, i) => put(i < 10 ? i : 50 * i, { audience }));
    world.on("tick", () => {
      for (const ship of ships) ship.y = world.tickNumber % 2;
    });
    const bob = await join();
    bob.peer.view = { x: 0, y: 0, radius: 100 };
    await tick(3);
    const frames = framesTo(bob);
    cost.audiences = 0;
    await tick(5);
    cost.bytes = frames.flatMap((frame) => [...frame]).length;
    // Only the first search of a tick goes through all objects, so a second one shows how many a search looks at.
    // It looks twice at what the first one returned, which may have been moved.
    world.on("tick", () => {
      world.near(Ship, bob.peer.view);
      for (const ship of ships) {
        const { x } = ship;
        Object.defineProperty(ship, "x", { get: () => ++cost.reads && x });
      }
      world.near(Ship, bob.peer.view);
      costs.push({ ...cost });
    });
    await tick();
  }
  expect(costs[0]).toMatchObject({ audiences: 100, reads: 20 });
  expect(costs[1]).toEqual(costs[0]);
});
