import { Synchronisable, sync, t, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { failure, play } from "../../support/game.js";
import { byName, goOffline, inbox, lobby, statuses, Talker } from "../../support/lobby.js";
import { joinTampered, textOf } from "../../support/wire.js";

/** Joins a player that is told of other limits than the server has, and so does not keep to them. */
const joinUnruly = (game, limits) =>
  joinTampered(game, {
    down(bytes) {
      if (bytes[0] !== 2) return bytes;
      const welcome = JSON.parse(textOf(bytes.subarray(1)));
      return new TextEncoder().encode(
        `\x02${JSON.stringify({ ...welcome, limits: { ...welcome.limits, ...limits } })}`,
      );
    },
  });

test.each([
  ["messages", 1000, (client, i) => client.send("note", i), 68],
  ["frames", 1000, (client, i) => client.flush(client.send("note", i)), 34],
  ["bytes", 200, (client, i) => client.flush(client.send("text", `${i}`.padEnd(4000))), 16],
])("a flood of %s gets its share of each tick, in order, and holds up nobody else", async (_, count, send, share) => {
  const game = lobby();
  const [flooder, bob] = [await joinUnruly(game, { perSecond: null }), await game.join()];
  const perTick = new Map<number, number[]>();
  let bobAt = 0;
  const handler = (body, peer) => {
    const tick = game.world.tickNumber;
    if (peer === bob.peer) bobAt = tick;
    else perTick.set(tick, [...(perTick.get(tick) ?? []), Number(body)]);
  };
  for (const name of ["note", "text"]) game.world.handle(name, handler);
  for (let i = 0; i < count; i++) send(flooder.client, i);
  bob.client.send("note", 0);
  await game.tick(50);
  const batches = [...perTick.values()];
  expect(batches.flat()).toEqual(Array.from({ length: count }, (_, i) => i));
  expect(Math.max(...batches.map(({ length }) => length))).toBe(share);
  expect(bobAt).toBe([...perTick.keys()][0]);
});

test.each([
  ["perSecond", { perSecond: 20 }, "rate-exceeded", 200, "x"],
  ["messageBytes", { messageBytes: 100 }, "message-too-large", 1, "x".repeat(200)],
  ["length", { length: 10 }, "too-long", 1, "x".repeat(11)],
])("a client that ignores %s is closed for good", async (name, limits, code, count, text) => {
  const game = lobby({ limits });
  const [alice, bob] = [await joinUnruly(game, { [name]: null }), await game.join()];
  const [seen, texts] = [statuses(alice), inbox(game.world, "text")];
  for (let i = 0; i < count; i++) alice.client.send("text", text);
  await game.tick(60);
  expect([seen, texts, game.log.at(-1)]).toEqual([[`closed ${code}`], [], `leave 1 ${code}`]);
  expect(bob.client.status).toBe("connected");
});

test.each([{}, { classes: {} }])(
  "a Client paces a burst far over perSecond, across stalls and cuts",
  async (options) => {
    const { world, join, tick, log } = lobby({ ...options, limits: { perSecond: 50 } });
    const alice = await join();
    const notes = inbox(world);
    for (let i = 0; i < 1000; i++) alice.client.send("note", i);
    for (let round = 0; round < 10; round++) {
      alice.network.stall("up");
      await tick(4 * 30);
      if (round % 2) alice.network.cut();
      alice.network.unstall();
      await tick(4 * 30);
    }
    expect([log.filter((line) => line.startsWith("leave")), notes.length]).toEqual([[], 1000]);
    expect(notes).toEqual(Array.from({ length: 1000 }, (_, i) => i));
  },
);

test("pendingCalls bounds what is unanswered each way, and answers make room", async () => {
  const { world, join, settle } = lobby({ limits: { pendingCalls: 2 } });
  const alice = await join();
  for (const side of [world, alice.client]) side.handle("ask", async (n) => n);
  for (const side of [alice.client, alice.peer, alice.client, alice.peer]) {
    const answers = Promise.all([1, 2, 3].map((n) => side.request("ask", n).catch(({ code }) => code)));
    await settle();
    expect(await answers).toEqual([1, 2, "too-many-calls"]);
  }
});

test("a client that ignores pendingCalls starts no more handlers than that", async () => {
  const game = lobby({ limits: { pendingCalls: 2 } });
  const { client } = await joinUnruly(game, { pendingCalls: null });
  const [started, codes] = [[], []];
  game.world.handle("ask", (n) => new Promise(() => started.push(n)));
  for (const n of [1, 2, 3]) client.request("ask", n).catch(({ code }) => codes.push(code));
  await game.settle();
  expect([started, codes]).toEqual([[1, 2], ["too-many-calls"]]);
});

test("queuedBytes makes an absent client's send throw, and a peer whose messages pile up start afresh", async () => {
  const { join, tick, settle, log } = lobby({ limits: { queuedBytes: 1000 } });
  const alice = await join();
  const seen = statuses(alice);
  goOffline(alice);
  await tick();
  const text = "x".repeat(600);
  for (const side of [alice.client, alice.peer]) side.send("text", text);
  expect(() => alice.client.send("text", text)).toThrow(failure("queue-full"));
  expect(log.at(-1)).toBe("drop 1 link-lost");
  alice.peer.send("text", text);
  alice.network.offline = false;
  await settle();
  expect([log.at(-1), seen.at(-1)]).toEqual(["resume 1", "connected queue-full"]);
});

test("a full world keeps a dropped peer's place, for a resume or a reload and for nobody else", async () => {
  const { join, tick, settle, log } = lobby({ ...byName, limits: { peers: 1 } });
  const alice = await join({ auth: "alice" });
  await tick(1, goOffline(alice));
  await expect(join({ auth: "bob" })).rejects.toEqual(failure("server-full"));
  alice.network.offline = false;
  await settle();
  await tick(1, goOffline(alice));
  await join({ auth: "alice" });
  expect(log).toEqual(["join 1", "drop 1 link-lost", "resume 1", "drop 1 link-lost", "resume 1"]);
});

test("credentials over loginBytes are refused before authenticate sees them", async () => {
  const { join } = lobby({ ...byName, limits: { loginBytes: 200 } });
  await expect(join({ auth: "x".repeat(200) })).rejects.toEqual(failure("login-too-large"));
  expect((await join({ auth: "x".repeat(50) })).peer.id).toBe(1);
});

test("a full world takes a reload that comes before it has noticed the old link's end", async () => {
  const { join, settle, log } = lobby({ ...byName, limits: { peers: 1 } });
  await join({ auth: "alice" });
  await join({ auth: "alice" });
  await settle();
  expect(log).toEqual(["join 1", "resume 1"]);
  await expect(join({ auth: "bob" })).rejects.toEqual(failure("server-full"));
});

test("a call that is not sent for pendingCalls is reported, once, as nobody may be awaiting it", async () => {
  const { join, settle, takeErrors } = lobby({ limits: { pendingCalls: 2 } });
  const talker = (await join()).client.one(Talker);
  for (let i = 0; i < 5; i++) talker.up(i);
  await settle();
  expect(takeErrors()).toEqual([expect.stringMatching(/^too-many-calls: .*Talker.up/)]);
});

test("answers that a client goes on asking for and never takes are bounded in number", async () => {
  const { world, join, tick, log } = lobby({
    tickRate: 5,
    limits: { perSecond: 20, pendingCalls: 4, silenceMs: Infinity },
  });
  world.handle("ask", (n) => n);
  const { client, peer } = await join();
  // As if it acknowledged no frame.
  peer.session.channel.congested = () => true;
  for (let i = 0; i < 700 && client.status === "connected"; i++) {
    await tick(
      1,
      client.request("ask", i, { timeoutMs: 1 }).catch(() => {}),
    );
  }
  expect(log).toEqual(["join 1", "leave 1 queue-full"]);
});

test("writes to one field that fill a frame get a share of each tick, and writes to different ones are not held", async () => {
  let validated = 0;
  class Dial extends Synchronisable {
    @sync(toServer, t.int(), { validate: (next) => ++validated && next }) at = 0;
  }
  const game = play({ classes: { Dial } });
  let copies = 1;
  const repeat = (bytes) =>
    Uint8Array.from([
      ...bytes,
      ...Array(copies - 1)
        .fill([...bytes.subarray(3)])
        .flat(),
    ]);
  const { client, peer } = await joinTampered(game, { up: (bytes) => (bytes[0] === 4 ? repeat(bytes) : bytes) });
  for (let i = 0; i < 100; i++) game.world.spawn(new Dial(), { owner: peer });
  await game.tick(2);
  for (const dial of client.all(Dial)) dial.at = 1;
  await game.tick(2, client.flush());
  expect(validated).toBe(100);
  [validated, copies, client.one(Dial).at] = [0, 1000, 2];
  await game.tick(2, client.flush());
  expect(validated).toBe(69);
  await game.tick(15);
  expect(validated).toBe(1000);
});
