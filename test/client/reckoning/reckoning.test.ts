import { bidirectional, Motion, Synchronisable, sync, t, toClient } from "synchronisable";
import { describe, expect, test } from "vitest";
import { framesTo, play } from "../../support/game.js";
import { stepsOf, watchGame } from "../../support/screen.js";

describe.each(["reckon-linear", "reckon-bezier"] as const)("%s", (smooth) => {
  describe.each([undefined, 2])("with a tolerance of %s", (tolerance) => {
    class Car extends Synchronisable {
      @sync(toClient, t.struct({ x: t.fixed(0.01), y: t.number() }), { smooth, tolerance }) at = { x: 0, y: 0 };
      @sync(toClient, t.angle(12), { smooth, tolerance: tolerance && 0.05 }) heading = 0;
    }

    /** The car goes 90 units a second along x, and spins at 3 radians a second. */
    async function drive(options = {}) {
      const game = await watchGame({ classes: { Car }, ...options });
      const car = game.world.spawn(new Car());
      const stop = game.world.on("tick", () => {
        car.at.x = 90 * game.world.time;
        car.heading = 3 * game.world.time;
      });
      await game.run(6000);
      return { ...game, car, stop };
    }

    test.each([30, 10])("steady movement is shown in the present, at %i sends a second", async (sendRate) => {
      const { alice, car, run, shown } = await drive({ sendRate });
      const frames = framesTo(alice);
      await run(5000, () => {
        expect(shown(car).at.x).toBeCloseTo(90 * alice.client.time, 0);
        expect(Math.cos(shown(car).heading - 3 * alice.client.time)).toBeGreaterThan(0.999);
      });
      expect(Math.abs(frames.length - (tolerance ? 5 : 5 * sendRate))).toBeLessThanOrEqual(1);
    });

    test("a stop is reached without a jump, exactly, and then nothing is sent", async () => {
      const { alice, car, stop, run, shown } = await drive();
      stop();
      car.at.y = 0.123;
      const path = [];
      await run(800, () => path.push(shown(car).at.x));
      const frames = framesTo(alice);
      await run(2000, () => expect(shown(car).at).toEqual({ x: Math.round(car.at.x), y: 0.123 }));
      expect(frames).toEqual([]);
      expect(Math.max(...stepsOf(path).map(Math.abs))).toBeLessThan(1);
      // Only the curve leaves along the old velocity.
      const swerve = Math.max(...stepsOf(stepsOf(path)).map(Math.abs));
      expect(swerve < 0.2).toBe(smooth === "reckon-bezier");
    });

    test("on a dead link it is carried on for a second and a half at most", async () => {
      const { alice, car, run, shown } = await drive();
      alice.network.stall("down");
      await run(3000);
      expect(shown(car).at.x - alice.see(car).at.x).toBeCloseTo(135, 0);
    });

    test("a teleport is a jump, and is not taken for speed", async () => {
      const { world, car, stop, run, shown } = await drive();
      const from = car.at.x;
      stop();
      car.at.x = -5000;
      world.teleport(car);
      await run(1000, () => expect(shown(car).at.x === -5000 || shown(car).at.x >= from).toBe(true));
      expect(shown(car).at.x).toBe(-5000);
    });
  });
});

class Walker extends Synchronisable {
  @sync(bidirectional, t.fixed(0.01), {
    smooth: "reckon-linear",
    tolerance: 1,
    validate: (next: number) => Math.min(next, 1000),
  })
  x = 0;
}

test("with a tolerance, the server's extrapolation is never further off than that", async () => {
  const { world, join, tick } = play({ classes: { Walker } });
  const alice = await join();
  const walker = world.spawn(new Walker());
  world.on("tick", () => (walker.x = 100 * Math.sin(world.time)));
  const frames = framesTo(alice);
  await tick(3);
  for (let i = 0; i < 300; i++) {
    await tick();
    const { table, row } = alice.client.connection.replica.objectOf(alice.see(walker));
    const [x, velocity, from] = [0, 1, 2].map((slot) => table.get(row, slot));
    expect(Math.abs(x + velocity * (world.tickNumber - from) - walker.x)).toBeLessThanOrEqual(1);
  }
  expect(frames.length).toBeLessThan(75);
});

describe("an owner's field with a tolerance", () => {
  async function walk() {
    const game = await watchGame({ classes: { Walker } });
    const walker = game.world.spawn(new Walker(), { owner: game.alice.peer });
    const bob = game.dial();
    const onlooker = new Motion(bob.client);
    await game.run(2000);
    const mine = game.alice.see(walker);
    const go = (ms, draw?) =>
      game.run(ms, () => {
        mine.x += 0.9;
        draw?.();
      });
    return { ...game, walker, mine, go, seenByBob: () => onlooker.display(bob.see(walker)).x };
  }

  test("is seldom written, is carried on by the server in between, and is exact at rest", async () => {
    const { alice, walker, mine, go, run, shown, seenByBob } = await walk();
    await go(2000);
    const frames = framesTo(alice, "up");
    const seen = [];
    await go(5000, () => {
      expect(shown(walker).x).toBe(mine.x);
      expect(mine.x - walker.x).toBeGreaterThan(0);
      expect(mine.x - walker.x).toBeLessThan(18);
      seen.push(seenByBob());
    });
    expect(frames.length).toBeLessThan(15);
    for (const step of stepsOf(seen)) expect(step).toBeCloseTo(0.9, 0);
    await run(1200);
    expect([walker.x, mine.x, seenByBob()]).toEqual([630, expect.closeTo(630, 6), 630]);
  });

  test("is carried on through validate, and the owner is put right", async () => {
    const { walker, mine, go, run } = await walk();
    mine.x = 900;
    await run(500);
    await go(2000, () => expect(walker.x).toBeLessThanOrEqual(1000));
    await run(1000);
    expect([walker.x, mine.x]).toEqual([1000, 1000]);
  });

  test("is not shown going through a wall that validate slides it along", async () => {
    class Slider extends Synchronisable {
      @sync(bidirectional, t.struct({ x: t.fixed(0.01), y: t.fixed(0.01) }), {
        smooth: "reckon-linear",
        tolerance: 1,
        validate: ({ x, y }) => ({ x: Math.min(x, 50), y }),
      })
      at = { x: 0, y: 0 };
    }
    const { world, alice, dial, run } = await watchGame({ classes: { Slider } });
    const slider = world.spawn(new Slider(), { owner: alice.peer });
    const bob = dial();
    const onlooker = new Motion(bob.client);
    await run(2000);
    const { at } = alice.see(slider);
    await run(400, () => Object.assign(at, { x: at.x + 0.9, y: at.y + 0.9 }));
    alice.network.stall("up");
    await run(1100);
    expect(slider.at.y).toBeGreaterThan(100);
    expect(onlooker.display(bob.see(slider)).at.x).toBeCloseTo(50, 1);
  });

  test("stops being carried on when its owner goes quiet", async () => {
    const { alice, walker, mine, go, run } = await walk();
    await go(2000);
    alice.network.stall("up");
    await run(3000);
    expect(walker.x - mine.x).toBeLessThan(140);
    alice.network.unstall();
    await run(500);
    expect(walker.x).toBe(180);
  });

  test.each(["teleport", "setOwner"])("stops being carried on at a %s", async (action) => {
    const { world, walker, mine, go, run } = await walk();
    await go(2000);
    world[action](walker, null);
    const { x } = walker;
    await run(2000);
    expect([walker.x, mine.x]).toEqual([x, expect.closeTo(x, 2)]);
  });
});

describe("the bytes that reveal a cloaked object do not depend on where it has been", () => {
  let cloaked: boolean;
  const audience = () => !cloaked;
  class Spy extends Synchronisable {
    @sync(toClient, t.fixed(0.01), { smooth: "reckon-linear", tolerance: 5 }) x = 0;
  }
  class Masked extends Synchronisable {
    @sync(toClient, t.fixed(0.01), { smooth: "reckon-linear", tolerance: 5, audience }) x = 0;
  }
  class Private extends Synchronisable {
    @sync(toClient, t.fixed(0.01), { smooth: "reckon-linear", tolerance: 5, audience: "owner" }) x = 0;
  }

  test.each([
    ["an audience function", Spy, { audience }, () => {}],
    ["setAudience", Spy, { audience: "owner" }, (world, spy) => world.setAudience(spy, "everyone")],
    ["a field's audience", Masked, {}, () => {}],
    ["a new owner", Private, {}, (world, spy, peer) => world.setOwner(spy, peer)],
  ])("by %s", async (_, Class, options, reveal) => {
    const bytesAfter = async (path) => {
      cloaked = true;
      const { world, join, tick } = play({ classes: { Spy, Masked, Private } });
      const alice = await join();
      const spy = world.spawn(new Class(), options);
      const frames = framesTo(alice);
      for (const x of path) {
        await tick();
        spy.x = x;
      }
      cloaked = false;
      reveal(world, spy, alice.peer);
      await tick();
      expect(alice.see(spy).x).toBe(50);
      spy.x = 60;
      await tick(3);
      return frames;
    };
    const still = await bytesAfter([50, 50, 50, 50, 50]);
    expect(await bytesAfter([10, 20, 30, 40, 50])).toEqual(still);
    expect(await bytesAfter([90, 70, 50, 50, 50])).toEqual(still);
  });
});
