import { bidirectional, Synchronisable, sync, t } from "synchronisable";
import { expect, test } from "vitest";
import { Actor, duo, ending, leavings } from "../../support/actors.js";
import { failure, framesTo, play } from "../../support/game.js";
import { bytesOf, greeting, joinTampered, textOf } from "../../support/wire.js";

/** Mallory owns `puppet`. `frame` is her write of `values`, which was held back from the server. */
async function intruder(game, values = { score: 7, name: "Mallory" }) {
  const mallory = await joinTampered(game);
  const puppet = game.world.spawn(new Actor(), { owner: mallory.peer });
  await game.settle();
  mallory.network.stall("up");
  const frames = framesTo(mallory, "up");
  Object.assign(mallory.see(puppet), values);
  mallory.client.flush();
  return { mallory, puppet, frame: frames[0], end: ending(mallory) };
}

test.each([
  ["an empty packet", () => [], "protocol-error"],
  ["garbage", () => [200, 1, 2, 3], "protocol-error"],
  ["a second hello", () => bytesOf("SYNC\x01"), "protocol-error"],
  ["a second login", () => bytesOf("\x01{}"), "protocol-error"],
  ["a welcome", () => bytesOf("\x02{}"), "protocol-error"],
  ["a part of a frame", () => [8, 4], "protocol-error"],
  ["a pong that answers nothing", () => [7, 0, 0], "protocol-error"],
  ["half a ping", () => [6, 0], "protocol-error"],
  ["an acknowledgement of the future", () => [5, ...Array(8).fill(0x48)], "protocol-error"],
  ["a truncated frame", (frame) => frame.slice(0, -1), "protocol-error"],
  ["a sound frame with garbage after it", (frame) => [...frame, 99], "protocol-error"],
  ["an oversize frame", (frame) => [...frame, ...new Uint8Array(65_536)], "message-too-large"],
])("%s closes that connection alone, with a reason and without effect", async (_, spoil, code) => {
  const game = await duo();
  const { mallory, puppet, frame, end } = await intruder(game);
  const left = leavings(game.world);
  mallory.toServer(spoil(frame));
  game.mine.score++;
  await game.settle();
  expect([end.code, left]).toEqual([code, [code]]);
  expect([puppet.score, puppet.name, game.theirs.score]).toEqual([0, "", 1]);
});

test("no flipped bit lets a frame write another's object or a field of the server's", async () => {
  const reasons = new Set();
  for (let bit = 0, bits = 1; bit < bits; bit++) {
    const game = await duo();
    const { mallory, puppet, frame, end } = await intruder(game, { score: 7 });
    bits = frame.length * 8;
    mallory.toServer(frame.with(bit >> 3, frame[bit >> 3] ^ (1 << (bit & 7))));
    await game.settle();
    expect({ ...game.actor }).toEqual({ ...new Actor() });
    expect(puppet).toMatchObject({ hp: 100, x: 0, secret: 0, spot: { x: 0, y: 0 }, bag: [] });
    expect(game.bob.client.status).toBe("connected");
    reasons.add(end.message);
  }
  expect([...reasons]).toContainEqual(expect.stringContaining("only the server writes"));
});

test("a sound write to another's object is dropped", async () => {
  const game = await duo();
  const { mallory, puppet, frame } = await intruder(game);
  const eve = await joinTampered(game);
  // So that Eve has been sent as many frames, and as late a tick, as the stolen frame names.
  for (let i = 0; i < 5; i++) {
    puppet.x++;
    await game.tick();
  }
  eve.network.stall();
  eve.toServer(frame);
  await game.tick(2);
  expect([puppet.score, game.world.peers.has(eve.peer)]).toEqual([0, true]);
  mallory.toServer(frame);
  await game.tick(2);
  expect(puppet.score).toBe(7);
});

const holding = (type, initial) => {
  class Box extends Synchronisable {
    @sync(bidirectional, type) value = initial;
  }
  return { Box };
};

test.each([
  ["out of range", t.int({ min: 0, max: 10 }), t.int({ min: 0, max: 15 }), 0, 15, "protocol-error"],
  ["not in the enum", t.enum(["a", "b", "c"]), t.enum(["a", "b", "c", "d"]), "a", "d", "protocol-error"],
  ["over its max", t.string({ max: 4 }), t.string(), "", "too long", "too-long"],
  ["over limits.length", t.string(), t.string(), "", "x".repeat(4097), "too-long"],
  ["over limits.depth", t.array(t.array(t.array(t.int()))), null, [], [[[1]]], "too-deep"],
])("a value that is %s closes a client that skips its own checks", async (_, strict, lax, initial, value, code) => {
  const { Box } = holding(strict, initial);
  const game = play({ classes: { Box }, limits: { depth: 2 } });
  const { login } = await greeting(game);
  const claimed = {};
  const lie = (welcome) =>
    welcome.replace(/"(length|depth)":\d+/g, '"$1":null').replace(/"schema":"[^"]*"/, `"schema":"${claimed.schema}"`);
  const mallory = await joinTampered(game, {
    classes: holding(lax ?? strict, initial),
    up: (bytes) => (bytes[0] === 1 ? Object.assign(claimed, JSON.parse(textOf(bytes.subarray(1)))) && login : bytes),
    down: (bytes) => (bytes[0] === 2 ? bytesOf(lie(textOf(bytes))) : bytes),
  });
  const box = game.world.spawn(new Box(), { owner: mallory.peer });
  await game.settle();
  const end = ending(mallory);
  mallory.see(box).value = value;
  await game.settle();
  expect([end, box.value]).toEqual([failure(code, "Box.value"), initial]);
});

test("a flood closes its sender", async () => {
  const game = await duo({ limits: { perSecond: 20 } });
  const { mallory, frame, end } = await intruder(game);
  for (let i = 0; i < 101; i++) mallory.toServer(frame);
  await game.settle();
  expect([end.code, game.world.peers.size]).toEqual(["rate-exceeded", 2]);
});

test("an honest client that flushes without pause keeps within the rate", async () => {
  const { actor, alice, mine, tick, settle } = await duo({ limits: { perSecond: 20 } });
  for (let i = 1; i <= 3000; i++) {
    mine.score++;
    alice.client.flush();
    if (i % 10 === 0) await tick();
  }
  await tick(30);
  await settle();
  expect(actor.score).toBe(3000);
});

test("an honest client splits writes over frames, and reports a single one that cannot fit", async () => {
  const { world, alice, mine, settle, takeErrors } = await duo({ limits: { messageBytes: 200 } });
  const actors = Array.from({ length: 10 }, () => world.spawn(new Actor(), { owner: alice.peer }));
  await settle();
  for (const actor of actors) alice.see(actor).name = "x".repeat(100);
  mine.name = "x".repeat(200);
  await settle();
  expect(actors.map(({ name }) => name.length)).toEqual(Array(10).fill(100));
  expect(takeErrors()).toEqual([expect.stringContaining("message-too-large: Actor.name")]);
});

test.each([
  ["garbage", [200]],
  ["a truncated frame", [4]],
  ["a second welcome", bytesOf("\x02{}")],
  ["half a goodbye", bytesOf('\x03{"co')],
])("a client that is sent %s closes with a reason", async (_, bytes) => {
  const game = await duo();
  const carol = await joinTampered(game);
  const end = ending(carol);
  carol.toClient(bytes);
  await game.settle();
  expect([end.code, game.world.peers.size]).toEqual(["protocol-error", 2]);
});
