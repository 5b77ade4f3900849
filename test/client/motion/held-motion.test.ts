import { decorate, Motion, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { play } from "../../support/game.js";

test("a mover that a budget holds back for ticks on end is displayed as an even glide", async () => {
  class Mover extends Synchronisable {
    @sync(toClient, t.fixed(0.01), { smooth: "interpolate" }) x = 0;
  }
  const { world, join, tick } = play({ classes: { Mover } });
  const movers = range(20, () => world.spawn(new Mover()));
  const alice = await join();
  const motion = new Motion(alice.client, { delayMs: 500 });
  alice.peer.bytesPerSecond = 600;
  world.on("tick", () => movers.map((mover) => mover.x++));
  await tick(90);
  const copy = alice.see(movers[0]);
  const [held, shown] = [[], []];
  for (let i = 0; i < 40; i++) {
    await tick();
    held.push(copy.x);
    shown.push(motion.display(copy).x);
  }
  expect(new Set(held).size).toBeLessThan(10);
  for (let i = 1; i < shown.length; i++) expect(shown[i] - shown[i - 1]).toBeCloseTo(1, 1);
});

test.each(["a", "b", "c"])(
  "a server's subclass may give the reckoned field %s an audience of its own",
  async (name) => {
    const reckoned = (audience) => sync(toClient, t.fixed(0.1), { smooth: "reckon-linear", audience });
    class Ship extends Synchronisable {
      @reckoned() a = 0;
      @reckoned() b = 0;
      @reckoned() c = 0;
      @sync(toClient, t.int()) hp = 77;
    }
    class SecretShip extends Ship {}
    decorate(SecretShip, { [name]: reckoned("owner") });
    const { world, join, tick, settle } = play({ classes: { Ship: SecretShip } });
    const [alice, bob] = [await join({ classes: { Ship } }), await join({ classes: { Ship } })];
    const ship = world.spawn(new SecretShip(), { owner: alice.peer });
    const motion = new Motion(alice.client);
    const stop = world.on("tick", () => Object.assign(ship, { a: ship.a + 1, b: ship.b + 2, c: ship.c + 3 }));
    await tick(60);
    for (const each of "abc") expect(motion.display(alice.see(ship))[each] / ship[each]).toBeCloseTo(1, 1);
    await settle(stop());
    expect(bob.see(ship)).toMatchObject({ a: 60, b: 120, c: 180, hp: 77, [name]: 0 });
  },
);
