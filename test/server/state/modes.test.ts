import { bidirectional, toClient, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { Actor, actorWith, duo } from "../../support/actors.js";
import { failure } from "../../support/game.js";

test("the mode follows ownership until it is set", async () => {
  const { world, actor, alice, theirs, settle } = await duo();
  const modes = [theirs.objectMode];
  for (const change of [
    () => world.setOwner(actor, null),
    () => actor.setObjectMode(toClient),
    () => world.setOwner(actor, alice.peer),
  ]) {
    change();
    await settle();
    modes.push(theirs.objectMode);
  }
  expect(modes).toEqual([bidirectional, toClient, toClient, toClient]);
});

test.each([
  ["toClient", toClient, { hp: 1, score: 0 }, 0],
  ["toServer", toServer, { hp: 100, score: 0 }, 5],
  ["bidirectional", bidirectional, { hp: 1, score: 5 }, 5],
])("a field moves only where both it and the mode allow: %s", async (_, mode, others, stored) => {
  const { actor, mine, theirs, settle, takeErrors } = await duo();
  actor.setObjectMode(mode);
  await settle();
  actor.hp = 1;
  mine.score = 5;
  await settle();
  expect(theirs).toMatchObject(others);
  expect([actor.score, mine.score]).toEqual([stored, stored]);
  expect(takeErrors()).toEqual(stored ? [] : [expect.stringContaining("not-writable: Actor.score")]);
});

test("without toClient, clients and joiners hold the values last captured, and catch up afterwards", async () => {
  const { join, actor, mine, theirs, settle } = await duo();
  Object.assign(actor, { hp: 50, bag: [1], secret: 1 });
  await settle();
  actor.setObjectMode(toServer);
  Object.assign(actor, { hp: 1, bag: [2], secret: 2 });
  await settle();
  const copies = [mine, theirs, (await join()).see(actor)];
  for (const copy of copies) expect(copy).toMatchObject({ hp: 50, bag: [1] });
  expect(mine.secret).toBe(1);
  actor.setObjectMode(bidirectional);
  await settle();
  for (const copy of copies) expect(copy).toMatchObject({ hp: 1, bag: [2] });
});

test("without toClient, the owner is still told of an override", async () => {
  const { actor, mine, theirs, settle } = await duo();
  actor.setObjectMode(toServer);
  await settle();
  actor.score = 9;
  await settle();
  expect([mine.score, theirs.score]).toEqual([9, 0]);
});

test("a mode set before the spawn holds, with the values of the spawn", async () => {
  const { world, alice, bob, settle } = await duo();
  const actor = actorWith({ hp: 7 });
  actor.setObjectMode(toServer);
  world.spawn(actor, { owner: alice.peer }).hp++;
  await settle();
  expect(bob.see(actor)).toMatchObject({ hp: 7, objectMode: toServer });
});

test("a mode with toServer and no owner is reported, unless an owner follows in the same tick", async () => {
  const { world, alice, settle, takeErrors } = await duo();
  const actor = world.spawn(new Actor());
  actor.setObjectMode(bidirectional);
  world.setOwner(actor, alice.peer);
  await settle();
  expect(takeErrors()).toEqual([]);
  world.setOwner(actor, null);
  await settle();
  expect(takeErrors()).toEqual([expect.stringMatching(/^no-owner: .*Actor/)]);
});

test("only the server sets a mode, and only to a direction", async () => {
  const { actor, mine } = await duo();
  expect(() => mine.setObjectMode(toClient)).toThrow(failure("wrong-side", "Actor"));
  expect(() => actor.setObjectMode(4)).toThrow(failure("bad-option"));
});
