import { Refusal, World } from "synchronisable";
import { memoryStore, Rooms } from "synchronisable/cluster";
import { describe, expect, test } from "vitest";
import { failure } from "../../support/game.js";
import { STORES, useStores } from "../../support/redis.js";
import { Board, startCluster } from "../../support/rooms.js";

const NEW = { type: "table", create: true };
const times = <T>(count: number, make: (i: number) => T) => Array.from({ length: count }, (_, i) => make(i));

describe.each(STORES)("rooms on the %s store", (kind) => {
  const stores = useStores(kind);
  const start = async (context, count, options?) => startCluster(await stores(context), count, options);

  describe("seats", () => {
    test("a crowd that comes through three processes at once fills rooms and oversells none", async (context) => {
      const { dial, outcomes, allRooms } = await start(context, 3);
      const ids = await outcomes(times(60, (i) => dial(i % 3, i % 2 ? `player ${i}` : undefined)));
      const sizes = allRooms().map((room) => [room.world.peers.size, ids.filter((id) => id === room.id).length]);
      expect(sizes).toEqual(times(15, () => [4, 4]));
    });

    test("of a crowd that asks for one room by ID, only as many as it has seats get in", async (context) => {
      const { sites, dial, outcomes } = await start(context, 3);
      const { id } = await sites[0].create("table");
      const ids = await outcomes(times(12, (i) => dial(i % 3, `player ${i}`, { id })));
      expect(ids.sort()).toEqual([...times(4, () => id), ...times(8, () => "room-full")].sort());
    });

    test("a seat is kept for a redirected player until loginMs, and then freed", async (context) => {
      const { sites, dial, outcomes, unreachable, pass } = await start(context, 2, { limits: { loginMs: 1000 } });
      const room = await sites[1].create("table");
      await pass(100);
      unreachable.add(1);
      expect(await outcomes([dial(0, "ann")])).toEqual(["connect-failed"]);
      expect(room.players).toBe(1);
      await pass(1000);
      expect(room.players).toBe(0);
    });

    test("a reload through any process takes over the player's seat, even in a full, locked room", async (context) => {
      const { join, roomOf, until } = await start(context, 3, { table: { seats: 1 } });
      let ann = await join(0, "ann");
      roomOf(ann).lock();
      for (const [via, room] of [[0], [1], [2], [1, { id: ann.roomID }]] as const) {
        const [before, after] = [ann, await join(via, "ann", room)];
        expect([after.roomID, after.peerID]).toEqual([before.roomID, before.peerID]);
        await until(() => before.reason?.code === "replaced");
        ann = after;
      }
    });

    test("a player who logs in through two processes at once has one seat", async (context) => {
      const { dial, outcomes, allRooms } = await start(context, 2, { table: { seats: 1 } });
      await outcomes([dial(0, "ann"), dial(1, "ann")]);
      expect(allRooms().map((room) => room.players)).toEqual([1]);
    });

    test("a player who has left is matched afresh", async (context) => {
      const { join, roomOf, until } = await start(context, 2);
      const ann = await join(0, "ann");
      roomOf(ann).lock();
      ann.close();
      await until(() => roomOf(ann).players === 0);
      expect((await join(1, "ann")).roomID).not.toBe(ann.roomID);
    });

    test("players' text is never taken for another's", async (context) => {
      const { join, sites, makeWorld } = await start(context, 2, { table: { seats: 1 }, roomsPerPlayer: 1 });
      for (const rooms of sites) rooms.define("table:a", { seats: 1 }, makeWorld);
      const names = [1, "1", "#1", "a:b", "a%3Ab", "*", "__proto__", "\r\nDEL x", "\ud800", "\ufffd"];
      const ids = [(await join(0, "b", { type: "table:a" })).roomID];
      for (const name of names) ids.push((await join(0, name, NEW)).roomID);
      expect(new Set(ids).size).toBe(ids.length);
      for (const [i, name] of names.entries()) expect((await join(1, name)).roomID).toBe(ids[i + 1]);
    });

    test("limits.peers counts all the rooms of a process", async (context) => {
      const { join, until, roomOf } = await start(context, 1, { limits: { peers: 2 } });
      const [ann] = [await join(0, "ann", NEW), await join(0, "bob", NEW)];
      await expect(join(0, "cy")).rejects.toEqual(failure("server-full"));
      ann.close();
      await until(() => roomOf(ann).players === 0);
      await join(0, "cy");
    });
  });

  describe("redirects", () => {
    async function redirected(context) {
      const cluster = await start(context, 2);
      const room = await cluster.sites[1].create("table");
      await cluster.pass(100);
      const client = await cluster.join(0);
      expect(client.dialled.splice(0)).toEqual([0, 1]);
      return { ...cluster, room, client };
    }

    test("a client resumes straight at its room's process, with its objects", async (context) => {
      const { client, until } = await redirected(context);
      const board = client.one(Board);
      client.cut();
      const { turn } = board;
      await until(() => board.turn > turn);
      expect([client.status, client.dialled]).toEqual(["connected", [1]]);
    });

    test("a client still resumes after failed attempts when the process that it first dialled has gone", async (context) => {
      const { client, until, unreachable, room } = await redirected(context);
      unreachable.add(0).add(1);
      client.cut();
      await until(() => client.dialled.length >= 2);
      unreachable.delete(1);
      await until(() => client.status === "connected");
      expect([client.reason, room.players]).toEqual([undefined, 1]);
    });

    test("a client whose room's process has stopped learns so from the one that it first dialled", async (context) => {
      const { client, until, unreachable, sites, join } = await redirected(context);
      await sites[1].stop();
      await expect(join(1, "late")).rejects.toEqual(failure("server-closed"));
      unreachable.add(1);
      await until(() => client.status === "closed");
      expect(client.reason).toEqual(failure("room-gone"));
    });

    test("a publicUrl that leads to the wrong process ends in an error", async (context) => {
      const { addSite, join } = await start(context, 1);
      const { id } = await (await addSite({ publicUrl: "ws://site/0" })).create("table");
      await expect(join(0, "ann", { id })).rejects.toEqual(failure("redirect"));
    });

    test("a client that was thrown out while away is told, though its room stands still", async (context) => {
      const { client, until, room } = await redirected(context);
      client.cut();
      for (const peer of room.world.peers) peer.close("Cheating");
      await until(() => client.status === "closed");
      expect(client.reason).toEqual(failure("kicked", "Cheating"));
    });
  });

  describe("matchmaking", () => {
    test("a filter finds a room with those values, or makes one", async (context) => {
      const { join, roomOf } = await start(context, 2);
      const ask = (via, filter) => join(via, undefined, { type: "table", filter });
      const ice = await ask(0, { map: "ice", rank: 1 });
      expect(roomOf(ice).metadata).toEqual({ map: "ice", rank: 1 });
      expect((await ask(1, { map: "ice" })).roomID).toBe(ice.roomID);
      expect((await ask(1, { rank: "1" })).roomID).not.toBe(ice.roomID);
      await expect(ask(1, { admin: true })).rejects.toEqual(failure("bad-option", "admin"));
    });

    test("the fullest open room is filled first", async (context) => {
      const { sites, join, pass } = await start(context, 2);
      const [, { id }] = await Promise.all([0, 1, 1].map((site) => sites[site].create("table")));
      await join(1, "ann", { id });
      await pass(100);
      expect((await join(0, "bob")).roomID).toBe(id);
    });

    test("an unlisted room is reached only by its ID", async (context) => {
      const { sites, join } = await start(context, 2);
      const { roomID: id } = await join(0, "ann", { ...NEW, unlisted: true });
      expect((await join(1, "bob")).roomID).not.toBe(id);
      expect((await join(1, "cy", { id })).roomID).toBe(id);
      expect(sites.flatMap((rooms) => rooms.list()).map((room) => room.id)).not.toContain(id);
    });

    test("a locked room takes nobody new until it is unlocked", async (context) => {
      const { join, roomOf } = await start(context, 2);
      const room = roomOf(await join(0, "ann"));
      room.lock();
      expect((await join(1, "bob")).roomID).not.toBe(room.id);
      await expect(join(1, "cy", { id: room.id })).rejects.toEqual(failure("room-locked"));
      room.unlock();
      await join(1, "cy", { id: room.id });
    });

    test("new rooms go to the least loaded process that has the type and space", async (context) => {
      const { sites, addSite, join, pass, makeWorld } = await start(context, 2);
      await addSite({ maxRooms: 1 });
      for (let i = 0; i < 6; i++) await sites[0].create("table");
      sites[0].define("duel", {}, makeWorld);
      await pass(100);
      for (let i = 0; i < 4; i++) await join(0, `player ${i}`, NEW);
      expect(sites.map((rooms) => [...rooms.local].length)).toEqual([6, 3, 1]);
      expect((await join(2, "ann", { type: "duel" })).dialled).toEqual([2, 0]);
    });

    test("a player makes no more than roomsPerPlayer rooms, anywhere, until one ends", async (context) => {
      const { dial, outcomes, join, allRooms, pass } = await start(context, 2, { roomsPerPlayer: 2 });
      const ids = await outcomes(times(5, () => dial(0, "ann", NEW)));
      expect(ids.slice(2)).toEqual(times(3, () => "too-many-rooms"));
      await pass(100);
      await expect(join(1, "ann", NEW)).rejects.toEqual(failure("too-many-rooms"));
      await join(1, "bob", NEW);
      allRooms()
        .find(({ id }) => id === ids[0])
        .close();
      await pass(100);
      await join(1, "ann", NEW);
    });

    test("players without an identity leave only so many empty rooms behind an address", async (context) => {
      const { dial, outcomes, join, pass } = await start(context, 1, { roomsPerPlayer: 1 });
      const clients = times(16, () => dial(0, undefined, NEW));
      await outcomes(clients);
      for (const client of clients) client.close();
      await pass(100);
      await expect(join(0, undefined, NEW)).rejects.toEqual(failure("too-many-rooms"));
    });

    test("a guest gets its seat back through any process, and new secrets get no new quota", async (context) => {
      const guests = { guests: true, authenticate: undefined, identify: undefined, roomsPerPlayer: 1 };
      const { dial, join, outcomes, allRooms, pass } = await start(context, 2, guests);
      const as = (i) => ({ guest: `the secret of guest ${i}`, reconnect: false });
      const first = await join(0, undefined, NEW, as("one"));
      first.cut();
      await pass(60);
      const again = await join(1, undefined, { type: "table" }, as("one"));
      expect([again.roomID, again.peerID]).toEqual([first.roomID, first.peerID]);
      for (let i = 0; i < 20; i++) {
        const client = dial(i % 2, undefined, NEW, as(i));
        await outcomes([client]);
        client.cut();
        await pass(60);
      }
      expect(allRooms()).toHaveLength(17);
    });

    test("one player's logins to any rooms of a process share one limit", async (context) => {
      const { dial, outcomes } = await start(context, 1, { limits: { loginsPerMinute: 3 } });
      const results = [];
      for (let i = 0; i < 4; i++) results.push(...(await outcomes([dial(0, "ann", NEW)])));
      expect(results.map((result) => result === "too-many-logins")).toEqual([false, false, false, true]);
    });

    test("rooms whose players have hung up count against their address, on every process", async (context) => {
      const { dial, outcomes, allRooms, pass } = await start(context, 2, { roomsPerPlayer: 1 });
      const results = [];
      for (let i = 0; i < 20; i++) {
        const client = dial(i % 2, undefined, NEW, { reconnect: false });
        results.push(...(await outcomes([client])));
        client.cut();
        await pass(60);
      }
      expect(allRooms()).toHaveLength(16);
      expect(results.slice(16)).toEqual(times(4, () => "too-many-rooms"));
    });

    test("rooms whose players never follow the redirect count against their address", async (context) => {
      const { dial, outcomes, allRooms, sites, unreachable, makeWorld, pass } = await start(context, 3, {
        roomsPerPlayer: 1,
      });
      for (const site of [1, 2]) {
        sites[site].define("far", { filters: ["n"] }, makeWorld);
        unreachable.add(site);
      }
      await pass(100);
      const ask = (_, n) => dial(0, undefined, { type: "far", filter: { n } });
      const results = await outcomes(Array.from({ length: 40 }, ask));
      expect(allRooms()).toHaveLength(16);
      expect(results.filter((code) => code === "too-many-rooms")).toHaveLength(24);
    });

    test("requests that reach several processes in one instant share one quota", async (context) => {
      const { dial, outcomes, allRooms, sites, makeWorld, pass } = await start(context, 4, { roomsPerPlayer: 2 });
      for (const [i, site] of sites.entries()) site.define(`only ${i}`, {}, makeWorld);
      await pass(100);
      await outcomes(sites.map((_, i) => dial(i, "ann", { type: `only ${i}`, create: true })));
      expect(allRooms()).toHaveLength(2);
    });

    test("a crowd behind one address gets all the rooms that it plays in", async (context) => {
      const { dial, outcomes, allRooms } = await start(context, 2, { roomsPerPlayer: 1 });
      const ids = await outcomes(Array.from({ length: 100 }, (_, i) => dial(i % 2, undefined, NEW)));
      expect(ids.sort()).toEqual(
        allRooms()
          .map(({ id }) => id)
          .sort(),
      );
    });

    test("a bad request is refused with a reason, and makes no room", async (context) => {
      const { dial, outcomes, allRooms, sites } = await start(context, 2);
      const { id } = await sites[1].create("table");
      const bad = [
        ...[null, "table", 7, [], {}, { type: 7 }, { type: "x".repeat(65) }, { type: "table", id }, { id, seat: 1 }],
        ...[
          { id, create: true },
          { id, filter: { map: "ice" } },
        ],
        ...[{ colour: 1 }, { create: "yes" }, { unlisted: true }].map((rest) => ({ type: "table", ...rest })),
        ...[null, "ice", [], { map: {} }, JSON.parse('{"__proto__":1}')].map((filter) => ({ type: "table", filter })),
      ];
      const ask = (requests) => outcomes(requests.map((room) => dial(0, "ann", room)));
      expect(await ask(bad)).toEqual(bad.map(() => "bad-option"));
      expect(await ask([{ type: "constructor" }, { id: "" }, { id: `${id}x` }])).toEqual([
        "unknown-room-type",
        "room-gone",
        "room-gone",
      ]);
      expect(allRooms()).toHaveLength(1);
    });

    test("a client that is refused at login or has another schema keeps no seat", async (context) => {
      const { dial, outcomes, allRooms } = await start(context, 2, { authenticate: (name) => name && { name } });
      expect(await outcomes([dial(0, false)])).toEqual(["login-refused"]);
      expect(allRooms()).toEqual([]);
      expect(await outcomes([dial(0, "ann", undefined, { classes: {} })])).toEqual(["schema-mismatch"]);
      expect(allRooms().map((room) => room.players)).toEqual([0]);
    });
  });

  describe("a room's life", () => {
    test("it outlasts a dropped player, stands still when empty, and ends after emptyMs", async (context) => {
      const { join, roomOf, pass, until, unreachable } = await start(context, 1, { table: { emptyMs: 1000 } });
      const ann = await join(0, "ann");
      const room = roomOf(ann);
      let [ticks, closes] = [0, 0];
      room.world.on("tick", () => ticks++);
      room.onClose(() => closes++);
      unreachable.add(0);
      ann.cut();
      await pass(1200);
      unreachable.clear();
      await until(() => ann.status === "connected");
      ann.close();
      await until(() => room.players === 0);
      ticks = 0;
      await pass(900);
      expect([ticks, closes]).toEqual([0, 0]);
      await pass(200);
      room.close();
      room.onClose(() => closes++);
      expect(closes).toBe(2);
      await expect(join(0, "ann", { id: room.id })).rejects.toEqual(failure("room-gone"));
    });

    test("tickWhenEmpty keeps it ticking", async (context) => {
      const { sites, pass } = await start(context, 1, { table: { tickWhenEmpty: true, emptyMs: Infinity } });
      const { world } = await sites[0].create("table");
      let ticks = 0;
      world.on("tick", () => ticks++);
      await pass(200);
      expect(ticks).toBeGreaterThan(2);
    });

    test("closing it tells its players, and those who were a tick from joining", async (context) => {
      const { join, dial, roomOf, until, step } = await start(context, 1);
      const ann = await join(0, "ann");
      const room = roomOf(ann);
      const bob = dial(0, "bob");
      for (let i = 0; i < 5; i++) await step(0);
      expect([room.players, room.world.peers.size]).toEqual([2, 1]);
      room.close("Game over");
      await until(() => ann.status === "closed" && bob.status === "closed");
      expect([ann.reason, bob.reason]).toEqual(times(2, () => failure("room-gone", "Game over")));
    });

    test("a reload gets in though the room's last player leaves a tick before", async (context) => {
      const { join, dial, roomOf, outcomes, step } = await start(context, 1);
      const room = roomOf(await join(0, "ann"));
      const again = dial(0, "ann");
      for (let i = 0; i < 5; i++) await step(0);
      for (const peer of room.world.peers) peer.close();
      expect(await outcomes([again])).toEqual([room.id]);
    });

    test("the server makes one with metadata, which its maker sees", async (context) => {
      const { sites, makeWorld, allRooms } = await start(context, 1);
      const seen = [];
      sites[0].define("map", {}, (room) => seen.push(room.metadata) && makeWorld());
      await expect(sites[0].create("map", { metadata: { size: NaN } })).rejects.toEqual(failure("bad-option"));
      await expect(sites[0].create("chair")).rejects.toEqual(failure("unknown-room-type"));
      expect(allRooms()).toEqual([]);
      await sites[0].create("map", { metadata: { size: 3 } });
      expect(seen).toEqual([{ size: 3 }]);
    });

    test("one room's exceptions harm no other", async (context) => {
      const { join, roomOf, pass, takeErrors, sites } = await start(context, 1);
      const [ann, bob] = [await join(0, "ann", NEW), await join(0, "bob", NEW)];
      const [room, blamed] = [roomOf(ann), new Set()];
      sites[0].on("error", (_, room) => blamed.add(room));
      room.world.on("tick", () => JSON.parse("{"));
      room.onClose(() => JSON.parse("{"));
      await pass(100);
      room.close();
      const { turn } = bob.one(Board);
      await pass(200);
      expect(bob.one(Board).turn).toBeGreaterThan(turn);
      expect([...blamed]).toEqual([room]);
      expect(takeErrors().at(-1)).toContain("onClose");
    });

    const raise = (error) => () => {
      throw error;
    };
    test.for([
      ["throws", raise(new Error("secret")), failure("room-gone", "could not be made"), "secret"],
      ["rejects", () => Promise.reject(new Error("secret")), failure("room-gone", "could not be made"), "secret"],
      ["refuses", raise(new Refusal("No such map")), failure("refused", "No such map"), ""],
      ["returns no world", () => ({}), failure("room-gone"), "must return a World"],
      ["sets authenticate", () => new World({ authenticate: () => 1 }), failure("room-gone"), "authenticate"],
    ] as const)("a maker that %s fails only that join", async ([, make, told, reported], context) => {
      const { sites, join, pass, takeErrors, allRooms } = await start(context, 2);
      sites[1].define("broken", {}, make as never);
      await pass(100);
      for (const via of [0, 1]) await expect(join(via, "ann", { type: "broken" })).rejects.toEqual(told);
      expect(takeErrors()).toEqual(times(reported ? 2 : 0, () => expect.stringContaining(reported)));
      expect(allRooms()).toEqual([]);
      await join(0, "ann");
    });

    test("a slow maker makes one room, and one that hangs is given up", async (context) => {
      const { sites, clock, makeWorld, dial, join, pass, allRooms, takeErrors } = await start(context, 3, {
        limits: { loginMs: 5000 },
      });
      for (const rooms of sites.slice(1)) {
        rooms.define("slow", {}, () => new Promise((resolve) => clock.after(4000, () => resolve(makeWorld()))));
      }
      sites[0].define("stuck", {}, () => new Promise(() => {}));
      await pass(100);
      const [ann] = [dial(0, "ann", { type: "slow" }), dial(0, "bob", { type: "stuck" })];
      await pass(6000);
      expect(allRooms().map(({ id }) => id)).toEqual([ann.roomID]);
      expect(takeErrors()).toEqual([expect.stringContaining("loginMs")]);
      await join(0, "bob");
    });

    test("a draining process takes no new rooms or strangers, and is done when its last room ends", async (context) => {
      const { sites, join, pass, finish } = await start(context, 2);
      const [{ id }] = [await sites[0].create("table"), await sites[0].create("table")];
      const ann = await join(0, "ann", { id });
      let drained = false;
      const draining = sites[0].drain().then(() => (drained = true));
      expect((await join(0, "bob")).dialled).toEqual([0, 1]);
      expect((await join(1, "cy", NEW)).dialled).toEqual([1]);
      const again = await join(1, "ann");
      await pass(100);
      expect([again.roomID, [...sites[0].local].length, drained]).toEqual([ann.roomID, 1, false]);
      again.close();
      await finish(draining);
      void sites[1].drain();
      await expect(join(0, "di")).rejects.toEqual(failure("server-full"));
    });
  });

  describe("lobbies", () => {
    test("a watcher hears of each change to its rooms on any process, and of no other", async (context) => {
      const { sites, join, pass } = await start(context, 2);
      const lists = [];
      const stop = sites[0].watch({ type: "table", filter: { map: "ice" } }, (rooms) => lists.push(rooms));
      const room = await sites[1].create("table", { metadata: { map: "ice" } });
      const steps = [
        () => sites[1].create("table", { metadata: { map: "sand" } }),
        () => join(1, "ann", { id: room.id }),
        () => room.lock(),
        () => room.setMetadata({ round: 2 }),
        () => room.close(),
        stop,
        () => sites[1].create("table", { metadata: { map: "ice" } }),
      ];
      for (const step of steps) await Promise.resolve(step()).then(() => pass(100));
      const info = { id: room.id, type: "table", seats: 4, players: 1, locked: false, metadata: { map: "ice" } };
      expect(lists).toEqual([
        [],
        [{ ...info, players: 0 }],
        [info],
        [{ ...info, locked: true }],
        [{ ...info, locked: true, metadata: { map: "ice", round: 2 } }],
        [],
      ]);
    });

    test("a new process learns of the rooms there are, and a stopped one's leave the list", async (context) => {
      const { sites, addSite, pass, until } = await start(context, 1, { leaseMs: 20_000 });
      const { id } = await sites[0].create("table");
      await pass(100);
      const late = await addSite();
      await pass(5000);
      await until(() => late.list()[0]?.id === id);
      await sites[0].stop();
      await pass(100);
      expect(late.list()).toEqual([]);
    });

    test("a late answer about a room does not bring it back to the list", async (context) => {
      const open = await stores(context);
      const held = [];
      const slow = (store = open()) => ({
        ...store,
        subscribe: (channel, listener) =>
          store.subscribe(channel, (text) =>
            text.includes('"answers"') ? held.push(() => listener(text)) : listener(text),
          ),
      });
      const { sites, pass, until, dial, outcomes } = await startCluster(slow, 2);
      const room = await sites[1].create("table");
      await pass(100);
      const ann = dial(0, "ann");
      await until(() => held.length > 0);
      room.close();
      await pass(100);
      held[0]();
      expect(await outcomes([ann])).toEqual(["room-gone"]);
      expect(sites[0].list()).toEqual([]);
    });

    test("a lost announcement is made up for", async (context) => {
      const open = await stores(context);
      let deaf = false;
      const lossy = (store = open()) => ({
        ...store,
        subscribe: (channel, listener) => store.subscribe(channel, (text) => deaf || listener(text)),
      });
      const { sites, pass, until } = await startCluster(lossy, 2);
      const first = await sites[1].create("table");
      await until(() => sites[0].list().length === 1);
      deaf = true;
      first.close();
      await pass(100);
      deaf = false;
      const { id } = await sites[1].create("table");
      await pass(4000);
      expect(sites[0].list().map((room) => room.id)).toEqual([id]);
    });
  });
});

test("mistaken options are refused", () => {
  const make = () => new World();
  for (const options of [
    { lease: 1 },
    { leaseMs: 0 },
    { publicUrl: "host" },
    { publicUrl: "host:80" },
    { identify: String },
    { store: "redis://x" },
  ]) {
    expect(() => new Rooms(options as never), JSON.stringify(options)).toThrow(failure("bad-option"));
  }
  const rooms = new Rooms();
  rooms.define("table", {}, make);
  expect(() => rooms.define("table", {}, make)).toThrow(failure("bad-option", "already"));
  expect(() => rooms.define("x".repeat(65), {}, make)).toThrow(failure("bad-option", "64"));
  for (const options of [{ seat: 1 }, { seats: 0 }, { seats: 2.5 }, { emptyMs: -1 }, { filters: "map" }]) {
    expect(() => rooms.define("other", options as never, make), JSON.stringify(options)).toThrow(failure("bad-option"));
  }
});

describe("leases", () => {
  /** Two processes, of which the second has a room. Those whose index is in `cutOff` cannot reach the store. */
  async function leased() {
    const cutOff = new Set<number>();
    let cluster: Awaited<ReturnType<typeof startCluster>> | undefined;
    const store = memoryStore({ clock: { now: () => cluster?.clock.now() ?? 0, after: undefined } });
    let opened = 0;
    const open = (index = opened++) => {
      const guarded = (name) => [
        name,
        (...values) => (cutOff.has(index) ? Promise.reject(new Error("away")) : store[name](...values)),
      ];
      return { ...store, ...Object.fromEntries(["register", "list", "publish", "set"].map(guarded)) };
    };
    cluster = await startCluster(open, 2, { leaseMs: 1000 });
    await cluster.sites[1].create("table");
    await cluster.pass(100);
    const sizes = [];
    cluster.sites[0].watch({}, (rooms) => sizes.push(rooms.length));
    return { ...cluster, cutOff, sizes };
  }

  test("a silent process's rooms leave the list within the lease, and return with it", async () => {
    const { cutOff, sizes, pass, takeErrors } = await leased();
    cutOff.add(1);
    await pass(1000);
    expect(sizes).toEqual([1, 0]);
    cutOff.clear();
    await pass(1000);
    expect(sizes).toEqual([1, 0, 1]);
    expect(takeErrors()).toContain("store-unavailable: The store failed");
  });

  test("an outage longer than the lease drops no room, whichever process is back first", async () => {
    const { cutOff, sizes, pass, takeErrors } = await leased();
    cutOff.add(0).add(1);
    await pass(2000);
    cutOff.delete(0);
    await pass(300);
    cutOff.clear();
    await pass(2000);
    expect(sizes).toEqual([1]);
    expect(takeErrors()).toContain("store-unavailable: The store failed");
  });
});
