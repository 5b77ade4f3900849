import { bidirectional, message, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { play } from "../../support/game.js";
import { goOffline, inbox, lobby, statuses, Talker } from "../../support/lobby.js";

class Sign extends Synchronisable {
  @sync(bidirectional, t.string()) text = "";

  @rpc(toServer, [t.string()])
  say(text) {
    this.hear(text);
  }

  @rpc(toClient, [t.string()])
  hear(_text) {}
}

const messages = { chat: message(t.string()), echo: message(t.string(), t.string()) };
const line = "x".repeat(200);
const chat = ({ client }) => range(12, () => client.send("chat", line));

test.each([
  ["a broadcast", (world) => (text) => world.broadcast("chat", text), chat],
  ["a send to each", (world) => (text) => [...world.peers].map((peer) => peer.send("chat", text)), chat],
  ["an async handler", (world) => async (text) => world.broadcast("chat", await text), chat],
  [
    "a call",
    () => () => {},
    ({ client }) =>
      range(8, () =>
        client
          .one(Sign)
          .say(line + line)
          .catch(() => {}),
      ),
  ],
  ["a write", () => () => {}, ({ client }, i) => Object.assign(client.one(Sign), { text: `${i}${line.repeat(12)}` })],
])("a flood passed on by %s holds back its sender, and a slow player keeps up", async (_, handler, flood) => {
  const { world, join, tick, takeErrors } = play({ classes: { Sign }, messages });
  world.handle("chat", handler(world));
  const [mallory, bob] = [await join(), await join({ bandwidth: 30_000 })];
  for (const { client } of [mallory, bob]) client.handle("chat", () => {});
  world.spawn(new Sign(), { owner: mallory.peer });
  await tick(5);
  const seen = statuses(bob);
  for (let i = 0; i < 900; i++) {
    flood(mallory, i);
    await tick();
    if (i === 450) bob.peer.takeStats();
  }
  const { bytesSent, seconds, skippedFrames } = bob.peer.takeStats();
  expect(bytesSent / seconds).toBeLessThan(18_000);
  expect(bytesSent / seconds).toBeGreaterThan(8000);
  expect([seen, skippedFrames, mallory.client.status]).toEqual([[], 0, "connected"]);
  expect(takeErrors()[0]).toMatch(/^held-back: Peer 1 is over limits.relayedBytesPerSecond/);
});

test("answers to the caller, and one message to each of many, are not taken for a flood", async () => {
  const { world, join, settle } = play({ classes: { Sign }, messages, limits: { relayedBytesPerSecond: 500 } });
  const players = [];
  for (let i = 0; i < 10; i++) players.push(await join());
  const heard = players.map(({ client }) => inbox(client, "chat"));
  world.handle("echo", (text) => text);
  world.handle("chat", (text) => [...world.peers].map((peer) => peer.send("chat", text)));
  const answers = range(100, () => players[0].client.request("echo", line));
  chat(players[0]);
  await settle();
  expect([(await Promise.all(answers)).length, heard[9].length]).toEqual([100, 12]);
});

test("a connected peer whose messages overflow logs in afresh, and keeps its objects", async () => {
  const { world, join, tick, settle, log } = lobby({ limits: { queuedBytes: 10_000, unackedMs: 100 } });
  const bob = await join();
  const [seen, texts] = [statuses(bob), inbox(bob.client, "text")];
  const [talker] = world.all(Talker);
  bob.network.stall("up");
  for (let i = 0; i < 60; i++) {
    bob.peer.send("text", line);
    await tick();
  }
  bob.network.unstall();
  await settle();
  await settle(bob.peer.send("text", "after"));
  expect(log).toEqual(["join 1", "drop 1 queue-full", "resume 1"]);
  expect(seen).toEqual(["reconnecting link-lost", "connected queue-full"]);
  expect([bob.see(talker).isOwner, texts.at(-1)]).toEqual([true, "after"]);
});

test("calls on despawned objects do not pile up for a peer that is away, nor make it stay longer", async () => {
  const { world, join, tick, log } = lobby({ limits: { queuedBytes: 100_000, resumeMs: 5000 } });
  const [, bob] = [await join(), await join()];
  goOffline(bob);
  let most = 0;
  world.on("tick", () => {
    for (const bullet of range(20, () => world.spawn(new Talker()))) {
      bullet.down(1);
      world.despawn(bullet);
    }
    most = Math.max(most, world.engine.capturer.log.objects.filter(Boolean).length);
  });
  await tick(160);
  expect(most).toBeLessThan(450);
  expect(log.slice(2)).toEqual(["drop 2 link-lost", "leave 2 link-lost"]);
});

test("thousands of calls in one tick are no overflow for a peer that keeps up", async () => {
  const { world, join, settle, log } = lobby({ limits: { queuedBytes: 100_000 } });
  await join();
  for (let i = 0; i < 3000; i++) world.spawn(new Talker()).down(i);
  await settle();
  expect(log).toEqual(["join 1"]);
});

test.each([
  ["to ten peers in turn", (_world, peers) => (text) => peers.shift().send("chat", text)],
  ["saved by an async handler", () => async () => {}],
])("large messages that are %s are not held back", async (_, handler) => {
  const { world, join, settle } = play({ classes: { Sign }, messages, limits: { length: 50_000 } });
  const players = [];
  for (let i = 0; i < 11; i++) players.push(await join());
  for (const { client } of players) inbox(client, "chat");
  world.handle(
    "chat",
    handler(
      world,
      players.slice(1).map(({ peer }) => peer),
    ),
  );
  const before = world.time;
  await settle(range(10, () => players[0].client.send("chat", "x".repeat(50_000))));
  expect(world.time - before).toBeLessThan(1.5);
});

test.each([false, true])(
  "what takes a slow link longer than silenceMs to carry up arrives, with cuts: %s",
  async (cuts) => {
    const { world, join, tick, log } = lobby({ limits: { length: 60_000 } });
    const texts = inbox(world, "text");
    const { client, network } = await join({ bandwidth: 4000 });
    for (const length of [60_000, 30_000, 5]) client.send("text", "x".repeat(length));
    for (let i = 0; i < 6; i++) {
      await tick(200);
      if (cuts) network.cut();
    }
    expect(texts.map(({ length }) => length)).toEqual([60_000, 30_000, 5]);
    expect(log.filter((line) => line.includes("silence"))).toEqual([]);
  },
);
