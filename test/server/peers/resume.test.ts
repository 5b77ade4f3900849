import { describe, expect, test, vi } from "vitest";
import { ending } from "../../support/actors.js";
import { breakNextLink, byName, goOffline, inbox, lobby, statuses, Talker } from "../../support/lobby.js";
import { bytesOf, rawLink, textOf } from "../../support/wire.js";

const upTo = (count) => Array.from({ length: count }, (_, i) => i);

test("a dropped peer comes back to the same instances, and what both sides did meanwhile arrives", async () => {
  const { world, join, tick, settle, log } = lobby({ delay: 50 });
  const alice = await join();
  const [actor] = world.ownedBy(alice.peer);
  const [mine, seen, notes] = [alice.see(actor), statuses(alice), inbox(world)];
  goOffline(alice);
  await tick(5);
  expect([alice.peer.connected, world.peers.size, mine.isOwner]).toEqual([false, 1, true]);
  actor.friend = world.spawn(new Talker());
  mine.score = 4;
  alice.client.send("note", 1);
  await tick(20 * 30);
  alice.network.offline = false;
  await settle();
  expect(alice.see(actor)).toBe(mine);
  expect([actor.score, notes, mine.friend.objectID]).toEqual([4, [1], actor.friend.objectID]);
  await tick(31 * 30);
  expect(log).toEqual(["join 1", "drop 1 link-lost", "resume 1"]);
  expect(seen).toEqual(["reconnecting link-lost", "connected"]);
});

describe.each([[["client", "server"]], [["client"]], [["server"]], [[]]])("a cut that %j notice", (noticing) => {
  const options = { tickRate: 10, delay: 60, limits: { silenceMs: 2000 } };

  // A first login that hears nothing at all is given up, so these start after the welcome unless the client notices.
  test.each(upTo(12).slice(noticing.includes("client") ? 0 : 3))("after packet %i of a login", async (count) => {
    const game = lobby(options);
    game.world.on("join", (peer) => {
      // Large enough to go in parts.
      game.world.ownedBy(peer)[0].name = "x".repeat(70_000);
      peer.send("note", 1);
    });
    const link = breakNextLink(game, count, noticing);
    const alice = game.dial();
    const notes = inbox(alice.client);
    const created = vi.fn();
    alice.client.each(Talker, created);
    await game.tick(60);
    await game.settle();
    expect([link.broken, alice.client.status, notes]).toEqual([true, "connected", [1]]);
    expect([alice.peer.id, game.world.peers.size, created.mock.calls.length]).toEqual([1, 1, 1]);
  });

  test.each(upTo(16))("after packet %i of a resume loses and repeats nothing", async (count) => {
    const game = lobby(options);
    const alice = await game.join();
    const [actor] = game.world.ownedBy(alice.peer);
    const mine = alice.see(actor);
    game.world.handle("note", (n) => void actor.heard.push(n));
    alice.client.handle("note", (n) => void mine.heard.push(n));
    const link = breakNextLink(game, count, noticing);
    const answers = [];
    for (let n = 0; n < 30; n += 2) {
      alice.client.send("note", n);
      answers.push(mine.up(n + 1));
      actor.down(n);
      alice.peer.send("note", n + 1);
      actor.x += n;
      mine.score++;
      await game.tick();
      if (n === 6) alice.network.cut();
    }
    await game.tick(150);
    await game.settle();
    expect([link.broken, actor.heard, mine.heard, actor.score]).toEqual([true, upTo(30), upTo(30), 15]);
    expect(await Promise.all(answers)).toEqual(upTo(15).map((n) => -2 * n - 1));
    expect([alice.see(actor) === mine, game.world.peers.size]).toEqual([true, 1]);
  });

  test.each(upTo(8))("after packet %i of a forgotten client's login leaves it with one peer", async (count) => {
    const game = lobby({ ...options, limits: { silenceMs: 2000, resumeMs: 20_000 } });
    const alice = await game.join();
    const seen = statuses(alice);
    goOffline(alice);
    await game.tick(210);
    const link = breakNextLink(game, count, noticing);
    alice.network.offline = false;
    await game.tick(250);
    await game.settle();
    expect([link.broken, alice.peer.id, game.world.peers.size]).toEqual([true, 2, 1]);
    expect(seen.slice(0, 2)).toEqual(["reconnecting link-lost", "connected forgotten"]);
  });
});

test("each resume replaces the token, and one that has been replaced resumes nothing", async () => {
  const { world, dial, settle, tick, log } = lobby();
  const alice = dial();
  const sent = [];
  alice.network.tap((way, bytes) => way === "up" && sent.push(bytes));
  for (let i = 0; i < 3; i++) await settle(i > 0 && alice.network.cut());
  const logins = sent.filter((bytes) => bytes[0] === 1).map((bytes) => JSON.parse(textOf(bytes.subarray(1))));
  expect(new Set(logins.map(({ token }) => token)).size).toBe(3);
  log.length = 0;
  for (const login of logins) {
    const link = rawLink(world);
    link.send(sent[0]);
    link.send(bytesOf(`\x01${JSON.stringify(login)}`));
  }
  await tick(2);
  expect([log, alice.client.status]).toEqual([["join 2", "join 3", "join 4"], "connected"]);
});

test("a client that is too late fails its calls, destroys its objects and starts afresh", async () => {
  const { world, join, tick, settle, log } = lobby({ limits: { resumeMs: 2000 } });
  const alice = await join();
  const [seen, notes, story] = [statuses(alice), inbox(world), []];
  const stays = world.spawn(new Talker());
  await settle();
  alice.client.each(Talker, ({ objectID }) => {
    story.push(`+${objectID}`);
    return () => story.push(`-${objectID}`);
  });
  const stale = alice.see(stays);
  goOffline(alice);
  const calls = [stale.up(1), alice.peer.request("ask", 1)].map((call) => call.catch(({ code }) => code));
  alice.client.send("note", 1);
  await tick(59);
  expect(world.peers.size).toBe(1);
  await tick(3);
  alice.network.offline = false;
  await settle();
  alice.client.send("note", 2);
  await settle();
  expect(log).toEqual(["join 1", "drop 1 link-lost", "leave 1 link-lost", "join 2"]);
  expect(seen).toEqual(["reconnecting link-lost", "connected forgotten"]);
  expect([await Promise.all(calls), notes, stays.heard]).toEqual([["forgotten", "link-lost"], [2], []]);
  expect(story).toEqual(["+1", "+2", "-1", "-2", "+2", "+3"]);
  await expect(stale.up(1)).rejects.toMatchObject({ code: "object-gone" });
});

test.each(["there", "away", "cut off from the news"])("a client that is kicked while %s stays out", async (where) => {
  const { join, tick, clock, log } = lobby({ ...byName, delay: 50 });
  const alice = await join({ auth: "alice" });
  const end = ending(alice);
  if (where === "away") await tick(5, goOffline(alice));
  alice.peer.close("Cheat");
  if (where === "cut off from the news") alice.network.cut();
  await tick(40 * 30);
  alice.network.offline = false;
  await tick(10 * 30);
  expect([end, log.at(-1), clock.timers]).toEqual([{ code: "kicked", message: "Cheat" }, "leave 1 kicked", 0]);
});

test.each(["join", "drop", "resume"])("a peer can be kicked from %s", async (event) => {
  const { world, dial, tick, clock, log } = lobby();
  world.on(event, (peer) => peer.close());
  const alice = dial();
  const seen = statuses(alice);
  await tick(5);
  alice.network.cut();
  await tick(30);
  expect([seen.at(-1), log.at(-1)]).toEqual(["closed kicked", "leave 1 kicked"]);
  expect([world.all(Talker).size, clock.timers]).toEqual([0, 0]);
});

test("a message sent just before either side closes still arrives", async () => {
  const { world, join, settle } = lobby({ delay: 50 });
  const [alice, bob] = [await join(), await join()];
  const notes = [inbox(alice.client), inbox(world)];
  alice.peer.send("note", 1);
  alice.peer.close();
  bob.client.send("note", 2);
  bob.client.close();
  await settle();
  expect(notes).toEqual([[1], [2]]);
});

test.each([
  ["reconnect: false", { reconnect: false }, "closed link-lost"],
  ["close() while reconnecting", {}, "closed closed"],
])("%s ends the client, and its peer leaves after resumeMs", async (_, options, last) => {
  const { join, tick, clock, log } = lobby({ limits: { resumeMs: 1000 } });
  const alice = await join(options);
  const seen = statuses(alice);
  alice.client.on("status", () => alice.client.close());
  alice.network.cut();
  await tick(32);
  expect([seen.at(-1), log.at(-1), clock.timers]).toEqual([last, "leave 1 link-lost", 0]);
});

async function redialTimes(seed) {
  const { join, tick, clock } = lobby({ seed });
  const times = [];
  const alice = await join({ auth: () => void times.push(clock.now()) });
  goOffline(alice);
  await tick(40 * 30);
  return times.slice(2).map((time, i) => time - times[i + 1]);
}

test("redials back off to five seconds apart, with jitter that a simulation's seed decides", async () => {
  const gaps = await redialTimes(1);
  expect(gaps.length).toBeGreaterThan(8);
  gaps.forEach((gap, i) => {
    const ceiling = Math.min(400 * 2 ** i, 5000);
    expect(gap).toBeGreaterThan(ceiling / 2 - 1);
    expect(gap).toBeLessThan(ceiling + 35);
  });
  expect(await redialTimes(1)).toEqual(gaps);
  expect(await redialTimes(2)).not.toEqual(gaps);
});

test("a world without classes resumes too, with no tick", async () => {
  const { world, join, clock } = lobby({ classes: {}, delay: 10 });
  const alice = await join();
  const [up, down] = [inbox(world), inbox(alice.client)];
  for (const n of upTo(200)) {
    if (n < 100) alice.client.send("note", n);
    if (n < 100) alice.peer.send("note", n);
    if (n % 41 === 7) alice.network.cut();
    for (let i = 0; i < 8; i++) await clock.advance(1);
  }
  expect([up, down]).toEqual([upTo(100), upTo(100)]);
});

test.each(upTo(8))("settle() waits for the effects of a leave that falls in its tick %i", async (ticks) => {
  const { join, tick, settle, world } = lobby({ limits: { resumeMs: 300 } });
  const [alice, bob] = [await join(), await join()];
  await settle();
  await tick(ticks + 1, goOffline(alice));
  await settle();
  expect(bob.client.all(Talker).size).toBe(world.peers.size);
});
