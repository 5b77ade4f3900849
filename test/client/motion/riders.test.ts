import { bidirectional, message, predicted, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { stepsOf, watchGame } from "../../support/screen.js";

const position = t.fixed(0.01);
class Cart extends Synchronisable {
  @sync(toClient, position, { smooth: "interpolate" }) x = 5000;
}
class Rider extends Synchronisable {
  @sync(toClient, position, { smooth: "interpolate" }) x = 0;
  @predicted(t.int()) walk() {}
}
class Reckoned extends Synchronisable {
  @sync(toClient, position, { smooth: "reckon-linear" }) x = 0;
}
const classes = { Cart, Rider, Reckoned };

test.each([
  ["interpolated", Rider, false, 5],
  ["predicted", Rider, true, 25],
  ["reckoned", Reckoned, false, 25],
])("a rider that is %s neither trails its cart nor flies across the screen", async (_, Class, controlled, mostStep) => {
  const { world, alice, motion, run } = await watchGame({ classes });
  const cart = world.spawn(new Cart());
  const rider = world.spawn(Object.assign(new Class(), { x: 5103 }), { owner: controlled ? alice.peer : null });
  world.on("tick", (dt) => (cart.x += 100 * dt));
  await run(1000);
  if (controlled) motion.control(alice.see(rider), () => 0);
  const path = [];
  const offsets = new Set();
  const draw = () => {
    const [parent, { x }] = [motion.parentOf(alice.see(rider)), motion.display(alice.see(rider))];
    path.push(x + (parent ? motion.display(parent).x : 0));
    if (parent) offsets.add(x);
  };
  await run(30, draw);
  const local = Math.round((rider.x - cart.x) * 100) / 100;
  world.setParent(rider, cart);
  rider.x = local;
  await run(1000, draw);
  world.setParent(rider, null);
  rider.x += cart.x;
  await run(1000, draw);
  expect([...offsets]).toEqual([local]);
  expect(Math.max(...stepsOf(path).map(Math.abs))).toBeLessThan(mostStep);
  expect(path.at(-1)).toBeCloseTo(rider.x, 1);
});

test("seenBy gives the parent that was on the screen", async () => {
  const { world, alice, motion, run } = await watchGame({
    classes,
    rewindMs: 500,
    messages: { shoot: message(t.boolean()) },
  });
  const [cart, rider] = [world.spawn(new Cart()), world.spawn(new Rider())];
  world.on("tick", () => world.tickNumber % 10 === 0 && world.setParent(rider, world.parentOf(rider) ? null : cart));
  const verdicts = [];
  world.handle("shoot", (aboard, peer) => {
    verdicts.push([
      aboard === (world.seenBy(peer).parentOf(rider) === cart),
      aboard === (world.parentOf(rider) === cart),
    ]);
  });
  await run(500);
  for (let i = 0; i < 40; i++) {
    alice.client.send("shoot", !!motion.parentOf(alice.see(rider)));
    await run(70);
  }
  expect(verdicts.filter(([then]) => !then)).toEqual([]);
  expect(verdicts.filter(([, now]) => !now).length).toBeGreaterThan(10);
});

test("an object that is displayed early brings its parents along, and is never in a cycle", async () => {
  class Hero extends Synchronisable {
    @sync(bidirectional) name = "";
  }
  const { world, alice, motion, run } = await watchGame({ classes: { Cart, Hero } });
  const shown = [];
  motion.each(Object, (copy) => shown.push(copy.constructor.name));
  const cart = world.spawn(new Cart());
  const hero = world.spawn(new Hero(), { owner: alice.peer, parent: cart });
  await run(500);
  expect(shown).toEqual(["Cart", "Hero"]);
  const states = new Set();
  for (const [child, parent] of [
    [cart, hero],
    [hero, cart],
  ]) {
    world.setParent(parent, null);
    world.setParent(child, parent);
    await run(500, () => states.add([hero, cart].filter((each) => motion.parentOf(alice.see(each))).length));
  }
  expect([states.has(1), states.has(2)]).toEqual([true, false]);
});
