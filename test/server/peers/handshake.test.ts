import { bidirectional, Client, decorate, Synchronisable, sync, t, toClient } from "synchronisable";
import { describe, expect, test } from "vitest";
import { Actor, boom, classes, duo, ending, leavings } from "../../support/actors.js";
import { failure, play } from "../../support/game.js";
import { bytesOf, greeting, rawLink } from "../../support/wire.js";

/** A class without a name, as after minifying. */
function declare(members, Base = Synchronisable) {
  const [Class] = [class extends Base {}];
  decorate(Class, members);
  return Class;
}
const int = sync(toClient, t.int());

describe("schemas", () => {
  test("classes and fields are matched by their keys, whatever their order and their own names", async () => {
    const [Ship, ship] = [declare({ hp: int, x: int }), declare({ x: int, hp: int })];
    const [Raft, raft] = [declare({}, Ship), declare({}, ship)];
    const { world, join } = play({ classes: { Ship, Raft } });
    const objects = [Ship, Raft].map((Class) => world.spawn(Object.assign(new Class(), { hp: 1, x: 2 })));
    const copies = objects.map((await join({ classes: { Raft: raft, Ship: ship } })).see);
    expect(copies.map((copy) => [copy.constructor, copy.hp, copy.x])).toEqual([
      [ship, 1, 2],
      [raft, 1, 2],
    ]);
  });

  test.each([
    ["Ship.hp: server has int, client has nothing", { Ship: declare({}) }],
    ["Ship.hp: server has int, client has string", { Ship: declare({ hp: sync(toClient, t.string()) }) }],
    ["Ship.hp: server has int, client has bidirectional int", { Ship: declare({ hp: sync(bidirectional, t.int()) }) }],
    ["Ship.hp: server has int, client has int", { Ship: declare({ hp: sync(toClient, t.int({ min: 0, max: 9 })) }) }],
    ["Ship.x: server has nothing, client has int", { Ship: declare({ hp: int, x: int }) }],
    ["Raft: server has nothing, client has a class", { Ship: declare({ hp: int }), Raft: declare({}) }],
    ["Ship: server has a class, client has nothing", {}],
  ])("a difference is refused and spelt out: %s", async (difference, theirs) => {
    const { world, join } = play({ classes: { Ship: declare({ hp: int }) } });
    world.on("join", boom);
    await expect(join({ classes: theirs })).rejects.toEqual(failure("schema-mismatch", difference));
  });
});

describe("logging in", () => {
  test.each([
    ["nothing", () => [[]], "protocol-error"],
    ["another protocol", () => [bytesOf("GET / HTTP/1.1")], "protocol-error"],
    ["half a hello", ({ hello }) => [hello.slice(0, 3)], "protocol-error"],
    ["another version", ({ hello }) => [hello.with(4, 99)], "version-mismatch"],
    ["a login first", ({ login }) => [login], "protocol-error"],
    ["two hellos", ({ hello }) => [hello, hello], "protocol-error"],
    ["a frame before the login", ({ hello }) => [hello, [4, 0, 0]], "protocol-error"],
    ["half a login", ({ hello, login }) => [hello, login.slice(0, -4)], "protocol-error"],
    ["a login of null", ({ hello }) => [hello, bytesOf("\x01null")], "protocol-error"],
    ["two logins", ({ hello, login }) => [hello, login, login], "protocol-error"],
    ["a huge login", ({ hello }) => [hello, new Uint8Array(8193).fill(1)], "login-too-large"],
  ])("a link that sends %s is closed with a reason, and the game never hears of it", async (_, packets, code) => {
    const game = play({ classes });
    const script = packets(await greeting(game));
    for (const event of ["join", "leave"]) game.world.on(event, boom);
    const link = rawLink(game.world);
    for (const packet of script) link.send(packet);
    await game.tick();
    expect([link.reason()?.code, game.clock.timers]).toEqual([code, 0]);
  });

  test("a link that has not logged in after loginMs is closed", async () => {
    const game = play({ classes, limits: { loginMs: 500 } });
    const { hello } = await greeting(game);
    const link = rawLink(game.world);
    game.clock.advance(499);
    link.send(hello);
    expect(link.reason()).toBeUndefined();
    game.clock.advance(1);
    expect(link.reason().code).toBe("login-timeout");
  });

  test("idle links are bounded in number, oldest first, and keep no player out", async () => {
    const { world, join } = play({ limits: { peers: 2 } });
    const idle = Array.from({ length: 70 }, () => rawLink(world));
    await join();
    expect(idle.map((link) => link.reason()?.code)).toEqual([...Array(5).fill("server-full"), ...Array(65)]);
    await join();
    await expect(join()).rejects.toEqual(failure("server-full"));
  });

  test("a login that waits for its answer does not give way to newer links", async () => {
    const answers = [];
    const { world, dial, tick } = play({
      limits: { peers: 1 },
      authenticate: () => new Promise((say) => answers.push(say)),
    });
    const { client } = dial();
    await tick(3);
    for (let i = 0; i < 70; i++) rawLink(world);
    await tick(3, answers[0](true));
    expect(client.status).toBe("connected");
  });

  test.each([
    ["the server never answers", () => ({ send() {}, close() {}, listen() {} }), "login-timeout"],
    ["dial throws", boom, "connect-failed"],
    ["dial rejects", async () => boom(), "connect-failed"],
  ])("ready rejects when %s", async (_, dial, code) => {
    const { clock, tick } = play({});
    const client = new Client({ clock, dial });
    await tick(30 * 30);
    await expect(client.ready).rejects.toEqual(failure(code));
  });

  test("a client that closes while dialling never joins", async () => {
    const { world, dial, tick, clock } = play({});
    world.on("join", boom);
    const { client } = dial();
    client.close();
    await tick(3);
    await expect(client.ready).rejects.toEqual(failure("closed"));
    expect(clock.timers).toBe(0);
  });

  test("status goes from connecting to connected, with the first state in, and then to closed", async () => {
    const { world, dial, settle, clock } = play({ classes });
    world.spawn(new Actor());
    const alice = dial();
    const log = [alice.client.status];
    alice.client.on("status", (status, reason) => log.push([status, reason?.message, !!alice.client.one(Actor)]));
    await settle();
    alice.peer.close("Bye");
    await settle();
    expect(log).toEqual(["connecting", ["connected", undefined, true], ["closed", "Bye", false]]);
    expect(clock.timers).toBe(0);
  });
});

describe("heartbeats", () => {
  test("an idle client stays for a few bytes a second, and both ends know the round trip", async () => {
    const { alice, tick } = await duo({ delay: 40 });
    const before = alice.peer.stats.bytesSent;
    await tick(60 * 30);
    expect(alice.peer.stats.bytesSent - before).toBeLessThan(60 * 20);
    expect(alice.client.status).toBe("connected");
    for (const side of [alice.peer, alice.client]) expect(side.stats.roundTripMs).toBeCloseTo(80);
  });

  test.each(["busy", "still"])("both ends notice a silent link after silenceMs in a %s world", async (kind) => {
    const { world, actor, alice, bob, tick } = await duo({ limits: { silenceMs: 4000 } });
    if (kind === "busy") world.on("tick", () => actor.x++);
    const noticed = [];
    alice.client.on("status", (status, reason) => noticed.push(`${status} ${reason?.code}`));
    world.on("drop", (peer, reason) => noticed.push(`drop ${peer.id} ${reason.code}`));
    alice.network.offline = true;
    alice.network.cut({ silent: true });
    await tick(2.5 * 30);
    expect(noticed).toEqual([]);
    await tick(3 * 30);
    expect(noticed.toSorted()).toEqual(["drop 1 silence", "reconnecting silence"]);
    const { packetsSent } = alice.peer.stats;
    await tick(3 * 30);
    expect(alice.peer.stats.packetsSent).toBe(packetsSent);
    alice.network.offline = false;
    await tick(6 * 30);
    expect([noticed.slice(2), bob.client.status]).toEqual([["connected undefined"], "connected"]);
  });

  test("a client whose timers run once a minute stays while packets arrive, and notices when they stop", async () => {
    const { clock, world, tick } = play({});
    const throttled = { now: () => clock.now(), after: (ms, run) => clock.after(Math.max(ms, 60_000), run) };
    const handlers = [];
    let passing = true;
    const end = (side) => ({
      send: (bytes) => passing && clock.after(1, () => handlers[1 - side].message(bytes)),
      close() {},
      listen: (given) => {
        handlers[side] = given;
      },
    });
    world.accept(end(0));
    const client = new Client({ clock: throttled, dial: () => end(1) });
    await tick(300 * 30);
    expect(client.status).toBe("connected");
    passing = false;
    await tick(190 * 30);
    expect(client.status).not.toBe("connected");
  });

  test("a pause of the whole process is not taken for silence", async () => {
    const { world, clock, alice, tick } = await duo({ delay: 20 });
    const [left, end] = [leavings(world), ending(alice)];
    // At every moment of the heartbeat, so that some pauses begin with a ping under way.
    for (let ticks = 60; ticks < 95; ticks++) {
      clock.skip(60_000);
      await tick(ticks);
    }
    expect([left, end]).toEqual([[], {}]);
  });
});
