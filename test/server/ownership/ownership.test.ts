import { bidirectional, Synchronisable, sync, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { Actor, actorWith, boom, classes, duo, ending } from "../../support/actors.js";
import { failure, framesTo, play } from "../../support/game.js";

test("owner-only fields come and go with ownership", async () => {
  const { world, alice, bob, settle } = await duo();
  const chest = world.spawn(actorWith({ secret: 41 }));
  await settle();
  const copy = alice.see(chest);
  const log = [copy.secret];
  alice.client.watch(copy, "isOwner", (isOwner) => log.push([isOwner, copy.secret]));
  world.setOwner(chest, alice.peer);
  await settle();
  world.setOwner(chest, bob.peer);
  await settle();
  const frames = framesTo(alice);
  chest.secret++;
  await settle();
  expect(frames).toEqual([]);
  world.setOwner(chest, alice.peer);
  await settle();
  expect(log).toEqual([0, [true, 41], [false, 0], [true, 42]]);
});

test("both sides say who owns an object", async () => {
  const { world, actor, alice, bob, mine, theirs, settle } = await duo();
  world.setOwner(actor, bob.peer);
  await settle();
  expect(actor.owner).toBe(bob.peer);
  expect(actor.world).toBe(world);
  expect([world.ownedBy(alice.peer), world.ownedBy(bob.peer)]).toEqual([[], [actor]]);
  expect([mine.isOwner, theirs.isOwner, mine.ownerID]).toEqual([false, true, bob.client.peerID]);
});

test("toServer fields return to their initial values when the object changes hands", async () => {
  const { world, actor, bob, mine, theirs, settle } = await duo();
  Object.assign(mine, { jump: true, score: 4 });
  await settle();
  world.setOwner(actor, bob.peer);
  await settle();
  for (const side of [actor, mine, theirs]) expect(side).toMatchObject({ jump: false, score: 4 });
});

test.each([
  ["a despawn", ({ world, actor }) => world.despawn(actor)],
  ["a new owner", ({ world, actor, bob }) => world.setOwner(actor, bob.peer)],
  ["a new mode", ({ actor }) => actor.setObjectMode(toClient)],
  ["a new audience", ({ world, actor }) => world.setAudience(actor, () => false)],
])("a write that crosses %s is dropped quietly", async (_, change) => {
  const game = await duo({ delay: 100 });
  game.mine.score++;
  game.alice.client.flush();
  change(game);
  await game.settle();
  expect([game.actor.score, game.alice.client.status]).toEqual([0, "connected"]);
});

test.each([
  ["owner", ({ world, actor, alice, bob }) => [bob.peer, alice.peer].map((peer) => world.setOwner(actor, peer))],
  ["mode", ({ actor }) => [toClient, bidirectional].map((mode) => actor.setObjectMode(mode))],
  ["audience", ({ world, actor }) => ["owner", "everyone"].map((audience) => world.setAudience(actor, audience))],
])("a change of %s that is undone at once still drops writes, and puts the owner right", async (_, change) => {
  const game = await duo({ delay: 100 });
  const { actor, alice, mine, settle } = game;
  Object.assign(mine, { score: 5, jump: true });
  alice.client.flush();
  change(game);
  await settle();
  for (const side of [actor, mine]) expect(side).toMatchObject({ score: 0, jump: false });
  mine.score++;
  await settle();
  expect(actor.score).toBe(1);
});

test('with owner "everyone" every viewer owns it, and the last write to arrive wins', async () => {
  const { world, alice, bob, settle, takeErrors } = await duo();
  const board = world.spawn(actorWith({ secret: 3 }), { owner: "everyone" });
  await settle();
  alice.network.delay = 200;
  alice.see(board).score = 1;
  bob.see(board).score = 2;
  await settle();
  for (const { see } of [alice, bob]) expect(see(board)).toMatchObject({ isOwner: true, secret: 3, score: 1 });
  expect(takeErrors()).toEqual([expect.stringMatching(/^write-lost: .*Actor.score/)]);
});

test.each([
  ["the client closes", ({ client }) => client.close(), "closed"],
  ["the server closes it", ({ peer }) => peer.close("Cheating"), "kicked"],
])("when %s, leave runs, and then only what was spawned for it and is its own goes", async (_, close, code) => {
  const { world, actor, alice, bob, settle } = await duo();
  const kept = world.spawn(new Actor(), { owner: alice.peer, onOwnerLeave: "keep" });
  const [given, lent] = [alice, bob].map(({ peer }) => world.spawn(new Actor(), { owner: peer }));
  world.setOwner(given, bob.peer);
  world.setOwner(lent, alice.peer);
  const log = [];
  world.on("leave", (peer, reason) => log.push([reason.code, world.ownedBy(peer).length, world.peers.size]));
  const end = ending(alice);
  close(alice);
  await settle();
  expect([log, end.code]).toEqual([[[code, 3, 1]], code]);
  expect(bob.see(actor)).toBeUndefined();
  expect([kept, given, lent].map((object) => bob.see(object).ownerID)).toEqual([null, bob.peer.id, null]);
  expect(() => world.setOwner(kept, alice.peer)).toThrow(failure("peer-gone"));
});

test("a leave listener can save an object by handing it on", async () => {
  const { world, actor, alice, bob, theirs, settle } = await duo();
  world.on("leave", () => world.setOwner(actor, bob.peer));
  alice.client.close();
  await settle();
  expect(bob.client.one(Actor)).toBe(theirs);
  expect(theirs.isOwner).toBe(true);
});

test("what join spawns is in the first state, and a peer that join closes is told why", async () => {
  const { world, join } = play({ classes });
  world.on("join", (peer) => world.spawn(new Actor(), { owner: peer }) && world.peers.size > 1 && peer.close("Full"));
  expect((await join()).client.one(Actor).isOwner).toBe(true);
  await expect(join()).rejects.toEqual(failure("kicked", "Full"));
  expect([world.stats.objects, world.peers.size]).toEqual([1, 1]);
});

test("an object for its owner only moves between clients with ownership", async () => {
  const { world, alice, bob, settle } = await duo();
  const hand = world.spawn(actorWith({ secret: 7 }), { owner: alice.peer, audience: "owner" });
  await settle();
  expect([alice.see(hand).secret, bob.see(hand)]).toEqual([7, undefined]);
  world.setOwner(hand, bob.peer);
  await settle();
  expect([alice.see(hand), bob.see(hand).secret]).toEqual([undefined, 7]);
});

test("an audience that throws hides its field, and is reported once", async () => {
  class Safe extends Synchronisable {
    @sync(toClient, { audience: boom }) code = 0;
  }
  const { actor, mine, settle, takeErrors } = await duo({ classes: { Safe } });
  actor.code++;
  await settle();
  expect(mine.code).toBe(0);
  expect(takeErrors()).toEqual(["callback-failed: The audience of Safe.code threw: boom"]);
});
