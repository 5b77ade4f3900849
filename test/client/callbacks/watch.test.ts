import { Synchronisable, sync, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { Actor, boom, duo, history } from "../../support/actors.js";
import { failure, play } from "../../support/game.js";

test("a watcher sees the whole tick, and its exception stops nothing", async () => {
  const { world, actor, bob, theirs, settle, takeErrors } = await duo();
  const other = world.spawn(new Actor());
  await settle();
  const seen = [];
  bob.client.watch(theirs, "hp", () => {
    seen.push([theirs.name, bob.see(other).x]);
    boom();
  });
  const rest = [history(bob, theirs, "name"), history(bob, bob.see(other), "x")];
  for (const n of [1, 2]) {
    Object.assign(actor, { hp: n, name: `v${n}` });
    other.x = n;
    await settle();
  }
  expect(seen).toEqual([
    ["v1", 1],
    ["v2", 2],
  ]);
  expect(rest).toEqual([
    ["v1", "v2"],
    [1, 2],
  ]);
  expect(takeErrors()).toEqual(Array(2).fill("callback-failed: A watcher of Actor.hp threw: boom"));
});

test("a watcher hears of its own field only, until it is stopped", async () => {
  const { actor, bob, theirs, settle } = await duo();
  const calls = [];
  const stop = bob.client.watch(theirs, "hp", (...values) => calls.push(values));
  for (const change of [{ x: 1 }, { hp: 5 }, { hp: 5, x: 2 }]) {
    Object.assign(actor, change);
    await settle();
  }
  stop();
  actor.hp = 6;
  await settle();
  expect(calls).toEqual([[5, 100]]);
});

test.each([
  ["spot", (actor) => actor.spot.y++, { x: 0, y: 1 }, { x: 0, y: 0 }],
  ["bag", (actor) => actor.bag.push(4), [4], []],
])("%s is updated in place, and before is a copy", async (field, edit, after, before) => {
  const { actor, bob, theirs, settle } = await duo();
  const instance = theirs[field];
  const calls = [];
  bob.client.watch(theirs, field, (...values) => calls.push(values));
  edit(actor);
  await settle();
  expect(calls).toEqual([[after, before]]);
  expect(calls[0][0]).toBe(instance);
});

test("a watcher that an earlier one stops does not run, and one that it starts waits for a change", async () => {
  const { actor, bob, theirs, settle } = await duo();
  const log = [];
  bob.client.watch(theirs, "hp", () => {
    stop();
    bob.client.watch(theirs, "x", (x) => log.push(x));
  });
  const stop = bob.client.watch(theirs, "hp", () => log.push("stopped"));
  for (const change of [{ hp: 1, x: 1 }, { x: 2 }]) {
    Object.assign(actor, change);
    await settle();
  }
  expect(log).toEqual([2]);
});

test("watchers hear of an object's last values", async () => {
  const { world, actor, bob, theirs, settle } = await duo();
  const values = history(bob, theirs, "hp");
  world.despawn(Object.assign(actor, { hp: 0 }));
  await settle();
  expect(values).toEqual([0]);
});

test("an owner's watcher hears of its own write once", async () => {
  const { alice, mine, settle } = await duo();
  const values = history(alice, mine, "score");
  mine.score = 3;
  await settle();
  expect(values).toEqual([3]);
});

test("ownerID can be watched by those who never own the object", async () => {
  const { world, actor, alice, bob, theirs, settle } = await duo();
  const values = history(bob, theirs, "ownerID");
  for (const owner of [null, alice.peer]) {
    world.setOwner(actor, owner);
    await settle();
  }
  expect(values).toEqual([null, alice.peer.id]);
});

test("watch refuses an unknown field, and an object that is not this client's", async () => {
  const { actor, bob, mine, theirs } = await duo();
  expect(() => history(bob, theirs, "mana")).toThrow(failure("unknown-field", "Actor.mana"));
  for (const object of [actor, mine, new Actor()])
    expect(() => history(bob, object, "hp")).toThrow(failure("not-spawned"));
});

test("a watched getter that throws does not close the client", async () => {
  class Lamp extends Synchronisable {
    @sync(toClient) hp = 1;
    bulb = { watts: 40 };
    @sync(toClient)
    get watts() {
      return this.bulb.watts;
    }
    set watts(watts) {
      this.bulb.watts = watts;
    }
  }
  const { world, join, tick, takeErrors } = play({ classes: { Lamp } });
  const lamp = world.spawn(new Lamp());
  const { client, see } = await join();
  const copy = see(lamp);
  client.watch(copy, "watts", () => {});
  copy.bulb = null;
  lamp.hp = 2;
  await tick(5);
  expect([client.status, copy.hp]).toEqual(["connected", 2]);
  expect(takeErrors()).toEqual([expect.stringMatching(/^callback-failed: .*Lamp.watts/)]);
});
