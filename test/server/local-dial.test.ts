import { Client, localDial, World } from "synchronisable";
import { VirtualClock } from "synchronisable/testing";
import { expect, test } from "vitest";
import { Actor, classes } from "../support/actors.js";
import { failure } from "../support/game.js";

async function start() {
  const clock = new VirtualClock();
  const world = new World({ classes, clock, tickRate: 30, sendRate: 30 });
  const actor = world.spawn(new Actor());
  const client = new Client({ classes, clock, dial: localDial(world) });
  const tick = async () => {
    await new Promise(setImmediate);
    world.tick();
    await new Promise(setImmediate);
  };
  await tick();
  return { world, actor, client, tick };
}

test("a local client gets copies, after the tick and not inside it", async () => {
  const { world, actor, client } = await start();
  actor.hp = 5;
  world.tick();
  expect(client.one(Actor).hp).toBe(100);
  await null;
  expect(client.one(Actor).hp).toBe(5);
});

test("a local client that closes leaves the world", async () => {
  const { world, client, tick } = await start();
  expect(world.peers.size).toBe(1);
  client.close();
  await tick();
  expect(world.peers.size).toBe(0);
});

test("localDial refuses anything but a world", () => {
  expect(() => localDial(undefined)).toThrow(failure("bad-option", "needs a World"));
});
