import { Refusal, World } from "synchronisable";
import { memoryStore, Rooms } from "synchronisable/cluster";
import { memoryStorage } from "synchronisable/storage";
import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { failure } from "../../support/game.js";
import { Board, classes, startCluster } from "../../support/rooms.js";

const DAY = 86_400_000;

async function islands(count, { island = {}, ...options } = {}) {
  const store = memoryStore();
  const storage = memoryStorage({ clock: { now: () => cluster.clock.now() } });
  const cluster = await startCluster(() => store, 0);
  const events = [];
  const state = { broken: false };
  function make(room) {
    if (state.broken) throw new Error("broken");
    const world = new World({ classes, clock: cluster.clock });
    world.on("create", () => world.spawn(new Board()));
    for (const name of ["create", "load", "join", "leave"])
      world.on(name, () => events.push(`${name} ${room.key ?? ""}`.trim()));
    world.on("tick", () => world.get(1).turn++);
    return state.loading ? state.loading.then(() => world) : world;
  }
  async function addSite() {
    const rooms = await cluster.addSite({ storage, ...options });
    const admit = ({ name }, key) => {
      if (key === "nowhere") throw new Refusal("No such place");
      return name === "ada" || key === name || key === "commons";
    };
    rooms.define("island", { saved: { keepMs: Infinity }, emptyMs: 1000, admit, ...island }, make);
    rooms.define("match", { saved: { keepMs: DAY }, seats: 2, emptyMs: 1000, filters: ["map"] }, make);
    await cluster.pass(2000);
    return rooms;
  }
  for (const _ of range(count)) await addSite();
  return { ...cluster, addSite, storage, events, state };
}

const island = (key) => ({ type: "island", key });

test("a keyed room is made once, stored when it is empty, and woken on any process under the same ID", async () => {
  const { join, sites, pass, allRooms, events, roomOf } = await islands(2);
  const first = await join(0, "bob", island("bob"));
  await pass(500);
  expect([sites[1].list({ type: "island" }), roomOf(first).key]).toEqual([[], "bob"]);
  const { turn } = first.one(Board);
  first.close();
  await pass(1500);
  expect(allRooms()).toEqual([]);
  const second = await join(1, "ada", { id: first.roomID });
  expect([second.roomID, second.one(Board).turn >= turn, [...sites[1].local].length]).toEqual([first.roomID, true, 1]);
  expect(events).toEqual(["create bob", "join bob", "leave bob", "load bob", "join bob"]);
});

test("makings and wake-ups that race give one room", async () => {
  const { dial, outcomes, allRooms, events, pass } = await islands(3);
  for (const event of ["create commons", "load commons"]) {
    const clients = range(9, (i) => dial(i % 3, `player ${i}`, island("commons")));
    expect([new Set(await outcomes(clients)).size, allRooms().length, allRooms()[0].players]).toEqual([1, 1, 9]);
    expect(events.filter((each) => each === event)).toHaveLength(1);
    for (const client of clients) client.close();
    await pass(1500);
  }
});

test("matchmaking gives no stranger a seat in a room that is still being woken", async () => {
  const { join, dial, sites, addSite, finish, pass, allRooms, state, clock } = await islands(1);
  const players = [await join(0, "ada", { type: "match" }), await join(0, "bob", { type: "match" })];
  await addSite();
  state.loading = new Promise((resolve) => clock.after(700, resolve));
  await finish(sites[0].drain());
  await pass(300);
  const eve = dial(1, "eve", { type: "match" });
  await pass(3000);
  expect([...players, eve].map(({ status }) => status)).toEqual(Array(3).fill("connected"));
  expect(allRooms().map(({ players }) => players)).toEqual([2, 1]);
});

test("a keyed room is made though another request is just finding that it does not exist", async () => {
  const { join, sites, finish, roomOf } = await islands(1);
  const first = await join(0, "bob", island("bob"));
  await finish(roomOf(first).delete());
  const absent = sites[0].localRooms.wake(first.roomID);
  const room = await finish(sites[0].create("island", { key: "bob" }));
  expect([await absent, room.id]).toEqual([undefined, first.roomID]);
});

test("admit comes before making, waking and joining by ID, and other keys and IDs store nothing", async () => {
  const { dial, join, outcomes, pass, events, storage } = await islands(1);
  const bob = await join(0, "bob", island("bob"));
  const tries = () =>
    outcomes([island("bob"), { id: bob.roomID }, island("ada"), island("nowhere")].map((room) => dial(0, "eve", room)));
  expect(await tries()).toEqual(Array(4).fill("login-refused"));
  bob.close();
  await pass(1500);
  expect(await tries()).toEqual(Array(4).fill("login-refused"));
  const others = [
    { type: "island" },
    { type: "match", key: "a" },
    { type: "moon", key: "a" },
    { id: "s-0" },
    { id: "s-\0" },
    island(7),
  ];
  expect(await outcomes(others.map((room) => dial(0, "eve", room)))).toEqual([
    "bad-option",
    "bad-option",
    "unknown-room-type",
    "room-gone",
    "room-gone",
    "bad-option",
  ]);
  expect([events.includes("load bob"), (await storage.list({})).length]).toEqual([false, 1]);
});

test.each(["ada", undefined])(
  "a drain moves a running room, with its seats, lock and metadata, for player %s",
  async (name) => {
    const { join, sites, addSite, finish, until, clock, roomOf, events } = await islands(
      1,
      name ? {} : { authenticate: undefined, identify: undefined },
    );
    const players = [
      await join(0, name, { type: "match", filter: { map: "ice" } }),
      await join(0, name && "bob", { type: "match" }),
    ];
    const board = players[0].one(Board);
    roomOf(players[0]).lock();
    for (const from of range(5)) {
      await addSite();
      const startedAt = clock.now();
      await finish(sites[from].drain());
      await until(() => players.every((player) => player.dialled.at(-1) === from + 1 && player.status === "connected"));
      expect(clock.now() - startedAt).toBeLessThan(500);
    }
    expect(roomOf(players[0])).toMatchObject({ players: 2, locked: true, metadata: { map: "ice" } });
    expect([players[0].one(Board) === board, players[0].reason.code, events.filter((each) => each !== "load")]).toEqual(
      [true, "restarted", ["create", "join", "join"]],
    );
  },
);

test("a lone process that stops keeps its players for the next", async () => {
  const { join, sites, addSite, finish, until, events } = await islands(1);
  const bob = await join(0, "bob", island("bob"));
  await finish(sites[0].stop());
  sites[0] = await addSite();
  await until(() => bob.status === "connected");
  expect([bob.peerID, events]).toEqual([1, ["create bob", "join bob", "load bob"]]);
  expect((await join(0, "bob", island("bob"))).peerID).toBe(1);
});

test("a failed wake changes nothing, and is not the end of the room", async () => {
  const { join, dial, outcomes, pass, state, storage, takeErrors } = await islands(1);
  const bob = await join(0, "bob", island("bob"));
  bob.close();
  await pass(1500);
  const before = await storage.read(bob.roomID, false);
  state.broken = true;
  expect(await outcomes([dial(0, "bob", island("bob")), dial(0, "ada", island("ada"))])).toEqual([
    "storage-unavailable",
    "room-gone",
  ]);
  await pass(100);
  expect([await storage.read(bob.roomID, false), (await storage.list({})).length, takeErrors().length]).toEqual([
    before,
    1,
    2,
  ]);
  state.broken = false;
  await join(0, "bob", island("bob"));
});

test("closing stores a room, and only delete and keepMs remove it", async () => {
  const { join, dial, outcomes, roomOf, finish, pass, clock, storage, sites } = await islands(1);
  const [kept, deleted] = [await join(0, "ada", { type: "match", create: true }), await join(0, "bob", island("bob"))];
  roomOf(kept).close();
  await finish(roomOf(deleted).delete());
  await pass(100);
  expect([kept.reason.code, deleted.reason.code]).toEqual(["room-gone", "room-gone"]);
  const back = [kept, deleted].map(({ roomID }) => dial(0, "bob", { id: roomID }));
  expect(await outcomes(back)).toEqual([kept.roomID, "room-gone"]);
  back[0].close();
  const forever = await finish(sites[0].create("island", { key: "ada" }));
  await pass(2000);
  clock.skip(DAY);
  await pass(1000);
  expect((await storage.list({})).map(({ key }) => key)).toEqual([forever.id]);
});

test("stored rooms count towards roomsPerPlayer", async () => {
  const { join, dial, outcomes, pass } = await islands(1, { roomsPerPlayer: 2 });
  for (const key of ["a", "b"]) (await join(0, "ada", island(key))).close();
  await pass(1500);
  const wanted = [island("c"), { type: "match" }, island("a"), { type: "table" }];
  const results = [];
  for (const room of wanted) results.push(...(await outcomes([dial(0, "ada", room)])));
  expect(results.map((result) => result === "too-many-rooms")).toEqual([true, true, false, false]);
});

test("a saved type needs a storage and a keepMs", () => {
  expect(() => new Rooms().define("a", { saved: { keepMs: DAY } }, () => {})).toThrow(failure("bad-option", "storage"));
  const rooms = new Rooms({ storage: memoryStorage() });
  expect(() => rooms.define("a", { saved: {} }, () => {})).toThrow(failure("bad-option", "keepMs"));
  expect(() => rooms.define("a", { admit: () => true }, () => {})).toThrow(failure("bad-option", "saved"));
});
