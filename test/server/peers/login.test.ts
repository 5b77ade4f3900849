import { Client, Refusal, World } from "synchronisable";
import { describe, expect, test, vi } from "vitest";
import { boom } from "../../support/actors.js";
import { failure } from "../../support/game.js";
import { breakNextLink, byName, goOffline, inbox, lobby, statuses, Talker } from "../../support/lobby.js";
import { textOf } from "../../support/wire.js";

function deferred() {
  let resolve: (value: unknown) => void;
  const promise = new Promise((given) => {
    resolve = given;
  });
  return { promise, resolve };
}

describe("authenticate", () => {
  test("it gets the credentials and the link's info, and its result is peer.auth", async () => {
    const { join } = lobby({ authenticate: async (credentials, info) => [credentials, info.address] });
    const { peer } = await join({ auth: async () => ({ key: "é" }) });
    expect(peer.auth).toEqual([{ key: "é" }, "simulated"]);
  });

  test("without it, a client's credentials do not become peer.auth", async () => {
    expect((await lobby().join({ auth: { admin: true } })).peer.auth).toBeUndefined();
  });

  test.each([0, ""])("the result %j lets a client in", async (result) => {
    expect((await lobby({ authenticate: () => result }).join()).peer.auth).toBe(result);
  });

  test.each([
    ["false", () => false, "The login was refused", 0],
    ["null", async () => null, "The login was refused", 0],
    ["undefined", () => {}, "The login was refused", 0],
    ["a Refusal", () => Promise.reject(new Refusal("Banned")), "Banned", 0],
    ["a throw", boom, "The login was refused", 1],
  ])("%s refuses for good, and gives away neither state nor schema", async (_, answer, text, reports) => {
    const authenticate = vi.fn(answer);
    const { dial, tick, log, clock, takeErrors } = lobby({ authenticate });
    const { client, network } = dial({ classes: {} });
    const sent = [];
    network.tap((way, bytes) => way === "down" && sent.push(JSON.parse(textOf(bytes.subarray(1)))));
    await tick(300);
    await expect(client.ready).rejects.toEqual(failure("login-refused", text));
    expect(sent).toEqual([{ code: "login-refused", message: text }]);
    expect([log, authenticate.mock.calls.length, clock.timers, takeErrors().length]).toEqual([[], 1, 0, reports]);
  });

  test.each(["loginMs passes", "the client closes"])("a yes that comes after %s makes no peer", async (what) => {
    const answer = deferred();
    const { dial, tick, log, clock } = lobby({ authenticate: () => answer.promise, limits: { loginMs: 500 } });
    const { client } = dial();
    await tick(3);
    if (what === "the client closes") client.close();
    await tick(what === "the client closes" ? 1 : 15);
    answer.resolve(true);
    await tick(3);
    expect([log, client.status, clock.timers]).toEqual([[], "closed", 0]);
  });

  test.each([
    ["with", byName.identify],
    ["without", undefined],
  ])("a late yes to an attempt that the client has given up changes nothing, %s identify", async (_, identify) => {
    const answer = deferred();
    const authenticate = vi.fn(byName.authenticate).mockReturnValueOnce(answer.promise);
    const { world, dial, tick, settle, log } = lobby({ authenticate, identify });
    // A proxy has closed its client's side, and not yet the other.
    const accept = vi.spyOn(world, "accept").mockImplementationOnce((link) => {
      const listen = ({ message }) => link.listen({ message, close() {} });
      World.prototype.accept.call(world, { ...link, listen });
    });
    const alice = dial({ auth: "alice" });
    await tick(2);
    alice.network.cut();
    await settle();
    answer.resolve({ name: "alice" });
    await tick(5);
    expect([log, alice.client.status, accept.mock.calls.length]).toEqual([["join 1"], "connected", 2]);
  });

  test("a resume does not ask it again, and a fresh login brings fresh credentials", async () => {
    const authenticate = vi.fn((key) => key);
    const { join, settle, tick } = lobby({ authenticate, limits: { resumeMs: 1000 } });
    let key = "old";
    const alice = await join({ auth: () => key });
    key = "new";
    alice.network.cut();
    await settle();
    expect([alice.peer.auth, authenticate.mock.calls.length]).toEqual(["old", 1]);
    goOffline(alice);
    await tick(40);
    alice.network.offline = false;
    await settle();
    expect(alice.peer.auth).toBe("new");
  });

  test("a forgotten client that is refused stays out", async () => {
    const authenticate = vi.fn(() => false).mockReturnValueOnce(true);
    const { join, tick, clock } = lobby({ authenticate, limits: { resumeMs: 0 } });
    const alice = await join();
    const seen = statuses(alice);
    alice.network.cut();
    await tick(30);
    expect([seen, clock.timers]).toEqual([["reconnecting link-lost", "closed login-refused"], 0]);
  });
});

describe("identify", () => {
  test("it needs authenticate", () => {
    expect(() => new World({ identify: () => 1 })).toThrow(failure("bad-option", "authenticate"));
  });

  test.each([null, undefined, ""])("the identity %j matches nobody", async (identity) => {
    const { join, log } = lobby({ authenticate: () => true, identify: () => identity });
    await join();
    await join();
    expect(log).toEqual(["join 1", "join 2"]);
  });

  test.each([{}, true, Number.NaN])("the identity %j is reported, and refuses", async (identity) => {
    const { join, takeErrors } = lobby({ authenticate: () => true, identify: () => identity });
    await expect(join()).rejects.toEqual(failure("login-refused"));
    expect(takeErrors()).toEqual([expect.stringContaining("a string or a number")]);
  });

  test.each(["there", "away"])("a reload takes over the peer, and the old client, %s, stays out", async (where) => {
    const { world, join, settle, tick, log } = lobby(byName);
    const old = await join({ auth: "alice" });
    const { peer } = old;
    const [actor] = world.ownedBy(peer);
    Object.assign(old.see(actor), { score: 3, jump: true });
    actor.secret = 7;
    await settle();
    const seen = statuses(old);
    old.client.handle("ask", () => new Promise(() => {}));
    if (where === "away") goOffline(old);
    const asked = peer.request("ask", 1).catch(({ code }) => code);
    await tick(2);
    const page = await join({ auth: "alice" });
    old.network.offline = false;
    expect(page.peer).toBe(peer);
    expect(page.see(actor)).toMatchObject({ isOwner: true, score: 3, secret: 7 });
    page.see(actor).score++;
    await settle();
    expect([actor.score, await asked, seen.at(-1)]).toEqual([4, "replaced", "closed replaced"]);
    expect(log.filter((line) => !line.startsWith("drop"))).toEqual(["join 1", "resume 1"]);
    await tick(40 * 30);
    expect([peer.connected, world.all(Talker).size]).toEqual([true, 1]);
  });

  test("messages that waited for a dropped peer reach its reloaded page", async () => {
    const { join, dial, settle, tick } = lobby(byName);
    const old = await join({ auth: "alice" });
    goOffline(old);
    await tick();
    old.peer.send("note", 1);
    const notes = inbox(dial({ auth: "alice" }).client);
    await settle();
    expect(notes).toEqual([1]);
  });

  test("a reload whose schema differs leaves the old client alone", async () => {
    const { join, settle, log } = lobby(byName);
    const old = await join({ auth: "alice" });
    await expect(join({ auth: "alice", classes: {} })).rejects.toEqual(failure("schema-mismatch"));
    await settle();
    expect([log, old.client.status]).toEqual([["join 1"], "connected"]);
  });

  test("of two logins in one tick the later stays, and after a leave the identity is free", async () => {
    const { dial, join, settle, log } = lobby(byName);
    const pages = [dial({ auth: "alice" }), dial({ auth: "alice" })];
    await settle();
    expect(pages.map(({ client }) => client.status)).toEqual(["closed", "connected"]);
    await settle(pages[1].client.close());
    await join({ auth: "alice" });
    expect(log).toEqual(["join 1", "resume 1", "leave 1 closed", "join 2"]);
  });
});

test("a first login whose link keeps breaking is given up after four attempts", async () => {
  const { world, dial, tick, clock } = lobby();
  const accept = vi.spyOn(world, "accept").mockImplementation((link) => link.close());
  const { client } = dial();
  await tick(300);
  await expect(client.ready).rejects.toEqual(failure("link-lost"));
  expect([accept.mock.calls.length, clock.timers]).toEqual([4, 0]);
});

test("a first login that goes silent times out, and a peer that it made leaves", async () => {
  const game = lobby();
  breakNextLink(game, 2, []);
  const { client } = game.dial();
  await game.tick(42 * 30);
  await expect(client.ready).rejects.toEqual(failure("login-timeout"));
  expect([game.log, game.clock.timers]).toEqual([["join 1", "drop 1 silence", "leave 1 link-lost"], 0]);
});

test("a refusal that comes before the client listens is not lost", async () => {
  const { world, dial, tick } = lobby({ limits: { peers: 1 }, authenticate: () => new Promise(() => {}) });
  for (let i = 0; i < 65; i++) dial();
  await tick(3);
  const simulated = dial();
  const eager = new Client({
    dial: () => ({ send() {}, close() {}, listen: ({ close }) => close() }),
    reconnect: false,
  });
  await tick(2);
  expect([simulated.client.status, eager.status, world.peers.size]).toEqual(["closed", "closed", 0]);
  await expect(simulated.client.ready).rejects.toEqual(failure("server-full"));
});
