import { Client, connect, message, Refusal, requestTicket, t, viaLogin, World } from "synchronisable";
import { admitTickets, drainService, Rooms, readLog, readStatus, startLogin } from "synchronisable/cluster";
import { describe, expect, test, vi } from "vitest";
import { STORES, useStores } from "../../support/redis.js";
import { closing, member } from "../../support/services.js";

const messages = { who: message(undefined, t.any()), ask: message(t.string(), t.string()) };
const until = (read) => expect.poll(read, { timeout: 15_000, interval: 10 });
const code = (promise) =>
  promise.then(
    () => "ok",
    (error) => error.code,
  );
const table = { type: "table" };

function answering(label, options = {}) {
  const world = new World({ messages, ...options });
  world.handle("who", (_, peer) => [label, peer.auth]);
  return world;
}

async function game(store, options = {}, login = { authenticate: (name) => name, identify: (name) => name }) {
  const rooms = new Rooms({ store, ...login });
  rooms.define("table", { seats: 1 }, () => answering("room"));
  return Object.assign(await member({ name: "game", serve: rooms, ...options }), { rooms });
}

const enter = async (url, auth, room = undefined) =>
  closing(await connect(url, { messages, auth, room, reconnect: false }));

function login(store, options = {}) {
  const authenticate = ({ name, password }) => password === "right" && { name };
  return member({ store, frontEnd: "game", authenticate, ...options }, startLogin);
}
const ada = { name: "ada", password: "right" };
const guarded = (store, frontEnd = "game") => ({ authenticate: admitTickets({ store, frontEnd }) });

describe.each(STORES)("on the %s store", (kind) => {
  const cluster = useStores(kind);

  test("a service is found by name and ID from after its init until it stops", async (context) => {
    const open = await cluster(context);
    const watcher = await member({ name: "watcher", store: open() });
    const seen = [];
    watcher.watch("bank", (banks) => seen.push(banks.map(({ id }) => id)));
    const steps = [];
    const step = (name) => async (service) => steps.push([name, (await readStatus(service.store)).length]);
    const bank = await member({
      name: "bank",
      store: open(),
      serve: new World(),
      init: step("init"),
      release: step("release"),
    });
    await until(() => watcher.find("bank")).toEqual({
      id: bank.id,
      name: "bank",
      url: bank.url,
      peers: 0,
      draining: false,
    });
    expect(watcher.find(bank.id).url).toBe(`ws://localhost:${bank.port}`);
    expect(bank.findAll().map(({ name }) => name)).toEqual(["watcher", "bank"]);
    await bank.stop();
    await until(() => seen).toEqual([[], [bank.id], []]);
    expect(steps).toEqual([
      ["init", 1],
      ["release", 1],
    ]);
  });

  test("a port admits only members, unless it is public or has its own login", async (context) => {
    const open = await cluster(context);
    const start = (name, serve, options = {}) => member({ name, store: open(), serve, ...options });
    const bank = await start("bank", answering("bank"));
    const rooms = await game(open(), {}, {});
    const caller = await start("caller");
    for (const auth of [undefined, { id: caller.id }, "0".repeat(32)]) {
      expect(await code(enter(bank.url, auth))).toBe("login-refused");
      expect(await code(enter(rooms.url, auth, table))).toBe("login-refused");
    }
    const who = { id: caller.id, name: "caller" };
    expect(await (await caller.connect("bank", { messages })).request("who")).toEqual(["bank", who]);
    expect(await (await caller.connect("game", { messages, room: table })).request("who")).toEqual(["room", who]);
    const ticket = await caller.memberTicket();
    expect([await code(enter(bank.url, ticket)), await code(enter(bank.url, ticket))]).toEqual(["ok", "login-refused"]);
    expect(await code(enter((await start("news", answering(""), { public: true })).url))).toBe("ok");
    const own = await start("own", answering("", { authenticate: (word) => word === "please" }));
    expect([await code(enter(own.url, "please")), await code(own.connect("own", { messages }))]).toEqual([
      "ok",
      "login-refused",
    ]);
  });

  test.for([
    ["stop", "websocket"],
    ["drain", "tcp"],
  ])("a client that dials by name moves on after a %s, over %s", async ([ending, transport], context) => {
    const open = await cluster(context);
    const banks = [];
    for (const i of [0, 1])
      banks.push(await member({ name: "bank", store: open(), serve: answering(i), listen: { transport } }));
    const caller = await member({ name: "caller", store: open() });
    const client = await caller.connect("bank", { messages });
    const [first] = await client.request("who");
    const moved = new Promise((resolve) => client.on("status", (status) => status === "connected" && resolve()));
    await banks[first][ending]();
    await moved;
    expect((await client.request("who"))[0]).toBe(1 - first);
    expect(await code(caller.connect("nobody"))).toBe("connect-failed");
    await caller.stop();
    expect(client.status).toBe("closed");
  });

  test("a ticket seats one client, at the front end that it is for and nowhere else", async (context) => {
    const open = await cluster(context);
    const start = (name, options) => member({ name, store: open(), serve: answering(name, options) });
    const door = await login(open());
    await expect(requestTicket(door.url, ada)).rejects.toThrow("No server is taking players");
    const [a, b] = [await start("game", guarded(open())), await start("game", guarded(open()))];
    const [other, bank] = [await start("other", guarded(open(), "other")), await start("bank")];
    expect(await code(requestTicket(door.url, { ...ada, password: "wrong" }))).toBe("login-refused");
    const { ticket } = await requestTicket(door.url, ada);
    for (const attempt of [() => enter(other.url, ticket), () => enter(bank.url, ticket), () => enter(a.url, ada)]) {
      expect(await code(attempt())).toBe("login-refused");
    }
    expect(await code(connect(a.url, { auth: ticket }))).toBe("schema-mismatch");
    const race = await Promise.allSettled([a, b, a, b, a, b].map(({ url }) => enter(url, ticket)));
    const winners = race.filter(({ status }) => status === "fulfilled");
    expect(winners).toHaveLength(1);
    expect(await winners[0].value.request("who")).toEqual(["game", { name: "ada" }]);
  });

  test("a ticket expires", async (context) => {
    const open = await cluster(context);
    const front = await member({ name: "game", store: open(), serve: answering("", guarded(open())) });
    const { ticket } = await requestTicket((await login(open(), { ticketMs: 30 })).url, ada);
    await front.store.set("issued later", "", 30);
    await until(() => front.store.get("issued later")).toBeUndefined();
    expect(await code(enter(front.url, ticket))).toBe("login-refused");
  });

  test("a ticket works once even when its check is wrapped in another function", async (context) => {
    const open = await cluster(context);
    const front = await member({ name: "game", store: open(), serve: answering("", guarded(open())) });
    const { ticket } = await requestTicket((await login(open())).url, ada);
    const { authenticate } = guarded(front.store);
    const wrapped = await member({
      name: "wrapped",
      store: open(),
      serve: answering("w", { authenticate: (shown) => authenticate(shown) }),
    });
    expect([await code(enter(wrapped.url, ticket)), await code(enter(wrapped.url, ticket))]).toEqual([
      "ok",
      "login-refused",
    ]);
  });

  test("a ticket outlasts a full room and a redirect", async (context) => {
    const open = await cluster(context);
    const [a, b] = [await game(open(), {}, guarded(open())), await game(open(), {}, guarded(open()))];
    const door = await login(open());
    const [full, free] = [await b.rooms.create("table"), await b.rooms.create("table")];
    const [first, second] = [await requestTicket(door.url, ada), await requestTicket(door.url, ada)];
    expect([first.url, second.url].sort()).toEqual([a.url, b.url].sort());
    await enter(b.url, first.ticket, { id: full.id });
    expect(await code(enter(a.url, second.ticket, { id: full.id }))).toBe("room-full");
    expect((await enter(a.url, second.ticket, { id: free.id })).roomID).toBe(free.id);
  });

  test("through login, a player moves on when their front end goes, and resumes without the login service", async (context) => {
    const open = await cluster(context);
    const worlds = [0, 1].map((i) => answering(i, guarded(open())));
    const fronts = await Promise.all(worlds.map((serve) => member({ name: "game", store: open(), serve })));
    const door = await login(open());
    const way = viaLogin(door.url, ada);
    let link: { close(): void };
    const client = closing(new Client({ messages, auth: way.auth, dial: async () => (link = await way.dial()) }));
    const back = () =>
      new Promise((resolve) => client.on("status", (now, why) => now === "connected" && resolve(why?.code)));
    await client.ready;
    const [first] = await client.request("who");
    expect((await Promise.all([back(), fronts[first].stop()]))[0]).toBe("forgotten");
    await door.stop();
    expect((await Promise.all([back(), link.close()]))[0]).toBeUndefined();
    expect(await client.request("who")).toEqual([1 - first, { name: "ada" }]);
  });

  test("newcomers take the cluster's time, and so does a keeper that restarts on a wrong clock", async (context) => {
    const open = await cluster(context);
    const real = Date.now;
    const wall = vi.spyOn(Date, "now");
    context.onTestFinished(() => wall.mockRestore());
    const start = (hours, options) => {
      wall.mockImplementation(() => real() + hours * 3_600_000);
      return member({ store: open(), ...options });
    };
    const hoursAhead = (service) => Math.round((service.now() - real()) / 3_600_000);
    const keeper = await start(5, { name: "time", keepsTime: true });
    const follower = await start(-3, { name: "game" });
    await keeper.stop();
    const next = await start(9, { name: "time", keepsTime: true });
    expect([keeper, follower, next].map(hoursAhead)).toEqual([5, 5, 5]);
  });

  test("every service's lines, and the errors that nobody hears, reach one stream", async (context) => {
    const open = await cluster(context);
    const world = new World();
    const [a, b] = [
      await member({ name: "a", store: open(), serve: world }),
      await member({ name: "b", store: open() }),
    ];
    const { cursor } = await readLog(a.store);
    a.log.child({ room: 7 }).warn({ name: "forged", hp: 3 }, "%s fell", "ada");
    b.log.debug("too fine");
    b.log.write('{"level":50,"time":1,"pid":9,"msg":"from pino"}\n');
    const stop = world.on("tick", () => stop() ?? null.hp);
    world.tick();
    await Promise.all([a.stop(), b.stop()]);
    const { lines } = await readLog(a.store, { after: cursor });
    expect(lines).toContainEqual({
      level: 40,
      time: expect.any(Number),
      name: "a",
      service: a.id,
      room: 7,
      hp: 3,
      msg: "ada fell",
    });
    expect(lines).toContainEqual(expect.objectContaining({ level: 50, name: "b", pid: 9, msg: "from pino" }));
    expect(lines.find(({ err }) => err).err).toMatchObject({ code: "callback-failed", cause: { type: "TypeError" } });
    expect(lines.map(({ msg }) => msg)).not.toContain("too fine");
  });

  test("a draining game takes no new rooms, keeps its counts, and stops with its last room", async (context) => {
    const open = await cluster(context);
    const [a, b] = [await game(open(), { leaseMs: 1000, metrics: { port: 0 } }), await game(open())];
    const [room, spare] = [await a.rooms.create("table"), await a.rooms.create("table")];
    const [stays, leaves] = [await enter(a.url, "ada", { id: room.id }), await enter(a.url, "bob", { id: spare.id })];
    const status = async () => (await readStatus(a.store)).find(({ id }) => id === a.id);
    await until(status).toMatchObject({ rooms: 2, peers: 2, pid: process.pid, draining: false });
    expect(await code(drainService("game", b.store))).toBe("bad-option");
    expect(await code(drainService("nobody", b.store))).toBe("unreachable");
    await drainService(a.id, b.store);
    leaves.close();
    await until(status).toMatchObject({ rooms: 1, peers: 1, draining: true });
    const text = await (await fetch(`http://127.0.0.1:${a.metricsPort}/metrics`)).text();
    expect(text).toContain(`# TYPE synchronisable_rooms gauge\nsynchronisable_rooms{service="game",id="${a.id}"} 1\n`);
    const received = Number(/received_bytes_total\{.*\} (\d+)/.exec(text)[1]);
    expect(received).toBeGreaterThan(room.world.stats.bytesReceived);
    await until(() => [0, 1, 2, 3, 4, 5, 6, 7].map(() => b.find("game").id)).toEqual(Array(8).fill(b.id));
    expect(b.rooms.get((await enter(a.url, "cy", table)).roomID)).toBeDefined();
    stays.close();
    await a.stopped;
    expect(await status()).toBeUndefined();
  });

  test("a request reaches the process that has its player, room or service, or says that none has", async (context) => {
    const open = await cluster(context);
    const games = [await game(open()), await game(open())];
    const players = [];
    for (const [i, { agents, rooms, url }] of games.entries()) {
      agents.handle("where", (body, { from, peer, room }) => [
        i,
        body,
        from.name,
        peer?.auth ?? null,
        room?.id ?? null,
      ]);
      players.push(await enter(url, ["7", 7][i], { id: (await rooms.create("table")).id }));
    }
    const { agents } = await member({ name: "mail", store: open() });
    const where = (to) => agents.request(to, "where", "hi");
    const [first, second] = players.map(({ roomID }) => roomID);
    expect(await where({ player: "7" })).toEqual([0, "hi", "mail", "7", first]);
    expect(await where({ player: 7 })).toEqual([1, "hi", "mail", 7, second]);
    expect(await where({ room: second })).toEqual([1, "hi", "mail", null, second]);
    expect(await where({ service: games[1].id })).toEqual([1, "hi", "mail", null, null]);
    expect(await agents.broadcast("game", "where")).toBe(2);
    // The newer seat is given up, so the store points at the wrong process.
    const newer = await enter(games[1].url, "7", { id: (await games[1].rooms.create("table")).id });
    expect((await where({ player: "7" }))[0]).toBe(1);
    newer.close();
    await until(() => where({ player: "7" })).toEqual([0, "hi", "mail", "7", first]);
    for (const to of [{ player: "bob" }, { room: `${first}x` }, { room: "" }, { service: "bank" }]) {
      expect(await code(where(to))).toBe("unreachable");
    }
    for (const to of [{}, { player: 1, room: "a" }, { room: 1 }, "bob"])
      expect(await code(where(to))).toBe("bad-option");
    expect(await code(agents.send({ service: "game" }, "other"))).toBe("no-handler");
    expect(await code(agents.send({ service: "game" }, "where", 1n))).toBe("wrong-type");
  });

  test("a front end passes a call on, and a back end's failure runs it nowhere else", async (context) => {
    const open = await cluster(context);
    const runs = [];
    const init = ({ agents }) =>
      agents.handle("ask", (word) => {
        runs.push(word);
        if (word === "poor") throw new Refusal("You are too poor");
        if (word === "bug") throw new Error("secret");
        if (word === "hang") return new Promise(() => {});
        return word === "onward" ? agents.request({ player: "nobody" }, "ask") : `${word}!`;
      });
    const banks = await Promise.all([0, 1].map(() => member({ name: "bank", store: open(), init })));
    const world = new World({ messages });
    const { agents, url } = await member({ name: "front", store: open(), serve: world, public: true });
    world.handle("ask", (word) => agents.request({ service: "bank" }, "ask", word));
    const client = await enter(url);
    expect(await client.request("ask", "gold")).toBe("gold!");
    await expect(client.request("ask", "poor")).rejects.toMatchObject({ code: "refused", message: "You are too poor" });
    const ask = (word, options) => code(agents.request({ service: "bank" }, "ask", word, options));
    expect([await ask("bug"), await ask("onward"), await ask("hang", { timeoutMs: 20 })]).toEqual([
      "call-failed",
      "unreachable",
      "timeout",
    ]);
    await until(() => runs).toEqual(["gold", "poor", "bug", "onward", "hang"]);
    expect(banks.flatMap(({ errors }) => errors.map(({ cause }) => cause.message))).toEqual(["secret"]);
  });
});

test("with no store given, the services of a process make a cluster", async () => {
  await game(undefined, {}, guarded(undefined));
  const client = closing(new Client({ messages, room: table, ...viaLogin((await login(undefined)).url, ada) }));
  await client.ready;
  expect(await client.request("who")).toEqual(["room", { name: "ada" }]);
});
