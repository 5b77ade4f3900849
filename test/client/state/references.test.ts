import { Synchronisable, sync, t, toServer, World } from "synchronisable";
import { expect, test } from "vitest";
import { Actor, actorWith, classes, duo, history, hooked } from "../../support/actors.js";
import { failure, framesTo, play } from "../../support/game.js";

test.each([[[1, 2]], [[2, 1]]])("create() finds references resolved and their targets filled: %j", async (order) => {
  const { world, join, settle } = play({ classes });
  const seen = [];
  const options = hooked({ create: (actor) => seen.push([actor.hp, actor.friend.hp, actor.friend.friend === actor]) });
  await join(options);
  const [first, second] = order.map((hp) => world.spawn(actorWith({ hp })));
  first.friend = second;
  second.friend = first;
  await settle();
  await join(options);
  const pair = [
    [...order, true],
    [...order.toReversed(), true],
  ];
  expect(seen).toEqual([...pair, ...pair]);
});

test("a reference reads null while its target is hidden, which is no write on either side", async () => {
  const { world, actor, alice, mine, settle } = await duo();
  const target = world.spawn(new Actor());
  Object.assign(actor, { friend: target, pick: target, crew: [target, actor] });
  await settle();
  const friends = history(alice, mine, "friend");
  const writes = framesTo(alice, "up");
  world.setAudience(target, "owner");
  await settle();
  expect([mine.friend, mine.pick, mine.crew[0]]).toEqual([null, null, null]);
  world.setAudience(target, "everyone");
  await settle();
  for (const held of [mine.friend, mine.pick, mine.crew[0], friends[1]]) expect(held).toBe(alice.see(target));
  expect(friends).toHaveLength(2);
  expect(writes).toEqual([]);
  expect(actor.pick).toBe(target);
});

test("a reference neither keeps its target alive nor removes it", async () => {
  const { world, actor, bob, theirs, settle } = await duo();
  const [dropped, despawned] = [world.spawn(new Actor()), world.spawn(new Actor())];
  Object.assign(actor, { friend: despawned, crew: [dropped] });
  await settle();
  actor.crew.pop();
  world.despawn(despawned);
  await settle();
  expect(theirs.friend).toBeNull();
  expect([bob.see(dropped), bob.see(despawned)]).toEqual([expect.any(Actor), undefined]);
});

test("a reference follows an instance that is spawned again", async () => {
  const { world, actor, bob, mine, theirs, alice, settle } = await duo();
  const target = world.spawn(new Actor());
  Object.assign(actor, { friend: target, pick: target });
  await settle();
  world.despawn(target);
  world.spawn(target);
  await settle();
  expect(theirs.friend).toBe(bob.see(target));
  expect(mine.pick).toBe(alice.see(target));
});

test("objects that go together still see each other in destroy()", async () => {
  const { world, join, settle } = play({ classes });
  const [rider, horse] = [1, 2].map((hp) => world.spawn(actorWith({ hp })));
  rider.friend = horse;
  horse.friend = rider;
  const seen = [];
  await join(hooked({ destroy: ({ friend }) => seen.push(friend?.hp) }));
  world.despawn(rider);
  world.despawn(horse);
  await settle();
  expect(seen).toEqual([2, 1]);
});

test("a reference to an object that was never spawned is reported once, and resolves at its spawn", async () => {
  const { world, actor, bob, theirs, settle, takeErrors } = await duo();
  Object.assign(actor, { friend: new Actor(), hp: 1 });
  await settle();
  expect(theirs).toMatchObject({ friend: null, hp: 1 });
  expect(takeErrors()).toEqual([expect.stringMatching(/^unspawned-reference: Actor.friend/)]);
  world.spawn(actor.friend);
  await settle();
  expect(theirs.friend).toBe(bob.see(actor.friend));
});

test.each([
  ["visible", () => {}, true],
  ["hidden meanwhile", (world, target) => world.setAudience(target, "owner"), false],
  ["despawned meanwhile", (world, target) => world.despawn(target), false],
])("a client's reference arrives only if it can see the target: %s", async (_, change, arrives) => {
  const { world, actor, alice, mine, settle } = await duo({ delay: 100 });
  const target = world.spawn(new Actor());
  actor.pick = actor;
  await settle();
  mine.pick = alice.see(target);
  alice.client.flush();
  change(world, target);
  await settle();
  expect(actor.pick).toBe(arrives ? target : null);
});

test("a collection that clients write cannot hold references", () => {
  const actors = t.array(t.ref(() => Actor));
  class Squad extends Synchronisable {
    @sync(toServer, actors) members = [];
  }
  expect(() => new World({ classes: { Actor, Squad } })).toThrow(failure("bad-option", "Squad.members"));
});
