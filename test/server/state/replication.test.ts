import { bidirectional, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { framesTo, play, sizeOf } from "../../support/game.js";

class Ship extends Synchronisable {
  @sync(toClient) hp = 100;
  @sync(toClient, t.fixed(0.01)) x = 0;
  @sync(toClient, t.angle(8)) heading = 0;
  @sync(toClient, { audience: "owner" }) ammo = 30;
  @sync(
    toClient,
    t.ref(() => Ship),
  )
  target: Ship | null = null;
  @sync(toClient, t.array(t.int())) cargo: number[] = [];
  @sync(toServer, t.fixed(0.1, { min: -1, max: 1 })) throttle = 0;
  @sync(bidirectional, t.string({ max: 16 }), { validate: (name) => name.trim() }) name = "";
}
const classes = { Ship };

test("each direction carries its fields to the right clients", async () => {
  const { world, join, settle } = play({ classes });
  const [alice, bob] = [await join(), await join()];
  const ship = world.spawn(new Ship(), { owner: alice.peer });
  Object.assign(ship, { hp: 7, x: 1.234, ammo: 3, target: ship, cargo: [1, 2] });
  await settle();
  Object.assign(alice.see(ship), { throttle: 0.5, name: " Dart " });
  await settle();
  expect(ship).toMatchObject({ throttle: 0.5, name: "Dart" });
  expect(alice.see(ship)).toMatchObject({ hp: 7, x: 1.23, ammo: 3, throttle: 0.5, name: "Dart", cargo: [1, 2] });
  expect(bob.see(ship)).toMatchObject({ hp: 7, x: 1.23, ammo: 30, throttle: 0, name: "Dart", isOwner: false });
  expect(bob.see(ship).target).toBe(bob.see(ship));
});

test("steady movement costs under a byte for each object, and rest costs nothing", async () => {
  const { world, join, tick, settle } = play({ classes });
  const alice = await join();
  const ships = Array.from({ length: 1000 }, () => world.spawn(new Ship()));
  const stop = world.on("tick", () => {
    for (const ship of ships) {
      ship.x += 3;
      ship.heading += Math.PI / 16;
    }
  });
  await tick(5);
  const frames = framesTo(alice);
  await tick(40);
  expect(sizeOf(frames) / 40).toBeLessThan(600);
  stop();
  await settle();
  frames.length = 0;
  await tick(100);
  expect(frames).toEqual([]);
});
