import {
  bidirectional,
  Motion,
  message,
  predicted,
  rpc,
  Synchronisable,
  sync,
  t,
  toClient,
  toServer,
} from "synchronisable";
import { memoryStorage } from "synchronisable/storage";
import { expect, test } from "vitest";
import { range } from "../support/box.js";
import { outcomeOf, savedGame } from "../support/saved-game.js";
import { flakyStorage } from "../support/storage.js";

class Ship extends Synchronisable {
  @sync(toClient, t.fixed(0.01), { smooth: "interpolate" }) x = 0;
  @sync(toClient) coins = 0;
  @sync(toClient, { audience: "owner" }) secret = 0;
  @sync(toServer, t.struct({ up: t.boolean() })) keys = { up: false };
  @sync(bidirectional) name = "";
  calls = [];

  @rpc(toServer, [], { returns: t.int() }) async earn() {
    return ++this.coins;
  }
  @rpc(toServer, [], { returns: t.int(), durable: false }) async peek() {
    return this.coins;
  }
  @predicted(t.int()) move(by: number) {
    this.x += by;
  }
  override create() {
    this.calls.push("create");
  }
  override destroy() {
    this.calls.push("destroy");
  }
}

async function fleet({ storage = memoryStorage(), save = {}, auth = "ada", ...options } = {}) {
  const events = [];
  const login = auth ? { authenticate: (name) => name !== "banned" && { name }, identify: ({ name }) => name } : {};
  const equip = (world) => {
    for (const name of ["create", "load", "join", "drop", "resume", "leave"]) world.on(name, () => events.push(name));
    world.on("join", (peer) => Object.assign(world.spawn(new Ship(), { owner: peer }), { secret: 7 }));
    world.handle("ping", () => 1);
    world.allowSpawn(Ship, { maxPerPeer: 1 });
  };
  const game = await savedGame(
    storage,
    { classes: { Ship }, messages: { ping: message(undefined, t.int()) }, ...login, ...options },
    equip,
    save,
  );
  const credentials = { name: auth };
  const ada = await game.join({ auth: () => credentials.name });
  await game.settle();
  const reasons = [];
  ada.client.on("status", (status, reason) => status === "connected" && reasons.push(reason?.code));
  return Object.assign(game, { ada, mine: ada.client.one(Ship), events, reasons, credentials });
}

test.each([
  ["identity", { auth: "ada" }],
  ["token", { auth: "" }],
  ["guest's secret", { auth: "", guests: true }],
])("after a restart a client is known by its %s, and keeps its instances", async (_, options) => {
  const game = await fleet({ ...options, limits: { peers: 1 } });
  const { mine, events, reasons } = game;
  for (const restart of [game.deploy, game.crash, game.crash]) {
    await restart();
    await game.settle();
  }
  expect(events).toEqual(["create", "join", ...Array(3).fill(["load", "resume"]).flat()]);
  expect([game.ada.client.one(Ship) === mine, mine.calls, mine.isOwner, reasons]).toEqual([
    true,
    ["create"],
    true,
    Array(3).fill("restarted"),
  ]);
});

test("what a crash has lost is undone on the client, whose own wishes are sent again", async () => {
  const game = await fleet();
  const { ada, mine } = game;
  const keys = { up: true };
  Object.assign(mine, { keys, name: "Ada" });
  const other = game.world.spawn(new Ship(), { owner: ada.peer });
  other.secret = 5;
  await game.settle();
  game.world.setOwner(other, null);
  await game.save.flush();
  ada.network.stall("down");
  const seen = [];
  ada.client.watch(mine, "coins", (coins) => seen.push(coins));
  game.world.get(mine.objectID).coins = 9;
  const lost = game.world.spawn(new Ship());
  ada.network.unstall();
  await game.tick();
  const lostCopy = ada.see(lost);
  const pending = outcomeOf(mine.earn());
  const world = await game.crash();
  await game.settle();
  expect([seen, lostCopy.calls, pending.value]).toEqual([[9, 0], ["create", "destroy"], "outcome-unknown"]);
  expect(world.get(mine.objectID)).toMatchObject({ keys: { up: true }, name: "Ada" });
  expect(mine.keys).toBe(keys);
});

test("a secret that the new world hides is taken from a kept instance", async () => {
  const game = await fleet();
  await game.save.flush();
  const world = await game.crash();
  world.setOwner(world.get(1), null);
  await game.settle();
  expect(game.mine).toMatchObject({ secret: 0, isOwner: false, calls: ["create"] });
});

test("Motion and a control go on through a restart", async () => {
  const game = await fleet({ delay: 40 });
  const motion = new Motion(game.ada.client);
  const shown = [];
  motion.each(Ship, () => shown.push("on") && (() => shown.push("off")));
  const stop = motion.control(game.mine, () => 1);
  await game.tick(40);
  const world = await game.crash();
  const { x } = world.get(1);
  await game.tick(200);
  expect(world.get(1).x - x).toBeGreaterThan(30);
  stop();
  await game.settle();
  await game.tick(30);
  expect([motion.display(game.mine).x, shown]).toEqual([world.get(1).x, ["on"]]);
  world.despawn(world.get(1));
  await game.tick(30);
  expect(shown).toEqual(["on", "off"]);
});

test("a returning client is authenticated again, and cannot take another's peer with its token", async () => {
  const game = await fleet();
  game.credentials.name = "mallory";
  await game.deploy();
  await game.settle();
  expect([game.reasons, game.mine.calls, game.ada.client.peerID, game.world.peers.size]).toEqual([
    ["forgotten"],
    ["create", "destroy"],
    2,
    2,
  ]);
  game.credentials.name = "banned";
  await game.deploy();
  await game.tick(60);
  expect(game.ada.client.status).toBe("closed");
});

test("a peer that does not return in time leaves, and what it made is still counted until then", async () => {
  const game = await fleet({ save: { restartResumeMs: 5000 } });
  const made = new Ship();
  void game.ada.client.spawn(made);
  await game.settle();
  await game.deploy();
  await game.settle();
  const [second, despawned] = [outcomeOf(game.ada.client.spawn(new Ship())), outcomeOf(game.ada.client.despawn(made))];
  await game.settle();
  expect([second.value, despawned.value]).toEqual(["refused", undefined]);
  game.ada.network.offline = true;
  const world = await game.deploy();
  await game.tick(140);
  expect(world.all(Ship).size).toBe(1);
  await game.tick(20);
  expect([world.all(Ship).size, game.events.at(-1)]).toEqual([0, "leave"]);
});

test("a world at rest writes only its lease, and one that changes is stored within a second", async () => {
  const storage = flakyStorage();
  const game = await fleet({ storage });
  game.world.sleep(game.world.get(1));
  const [ship] = game.world.all(Ship);
  await game.deploy();
  await game.settle();
  await game.tick(30);
  storage.commits.length = 0;
  game.world.despawn(game.world.spawn(new Ship()));
  await game.tick(300);
  expect(storage.commits.length).toBeLessThanOrEqual(5);
  expect(storage.commits.flatMap(({ objects, peers, goneObjects }) => [...objects, ...peers, ...goneObjects])).toEqual(
    [],
  );
  for (const sleeper of game.world.all(Ship)) sleeper.coins = 3;
  await game.tick(16);
  expect((await game.crash()).get(ship.objectID).coins).toBe(3);
});

test("an answer waits for storage, many share a commit, and one that has opted out does not wait", async () => {
  const storage = flakyStorage();
  const game = await fleet({ storage });
  storage.state = "hanging";
  const [earned, peeked] = [range(20, () => outcomeOf(game.mine.earn())), outcomeOf(game.mine.peek())];
  await game.tick(20);
  expect([earned[0].value, peeked.value, game.mine.coins]).toEqual(["pending", 20, 20]);
  storage.commits.length = 0;
  storage.recover();
  await game.tick(2);
  expect([earned.map(({ value }) => value), storage.commits.length <= 2]).toEqual([range(20, (i) => i + 1), true]);
  expect((await game.crash()).get(1).coins).toBe(20);
});

test.each(["failing", "hanging"])(
  "while storage is %s, calls are refused, the game pauses in time, and nothing is lost",
  async (state) => {
    const storage = flakyStorage();
    const game = await fleet({ storage, save: { maxUnsavedMs: 10_000 } });
    const doomed = game.world.spawn(new Ship());
    await game.save.flush();
    game.world.on("tick", () => game.world.get(1).x++);
    storage.state = state;
    game.world.despawn(doomed);
    const ran = outcomeOf(game.mine.earn());
    await game.tick(120);
    const refused = [outcomeOf(game.mine.earn()), outcomeOf(game.ada.client.request("ping"))];
    await game.tick(3);
    expect([ran, ...refused].map(({ value }) => value)).toEqual([
      "outcome-unknown",
      "storage-unavailable",
      "storage-unavailable",
    ]);
    expect([game.save.available, game.takeErrors().length, game.mine.coins]).toEqual([false, 1, 1]);
    await game.tick(600);
    expect(game.mine.x).toBeCloseTo(300, -1);
    storage.recover();
    await game.tick(60);
    expect([game.save.available, game.mine.x > 330]).toEqual([true, true]);
    const world = await game.crash();
    expect([world.all(Ship).size, world.get(1).coins]).toEqual([1, 1]);
  },
);

test("closing answers what has run, and fails if the world cannot be stored", async () => {
  const storage = flakyStorage();
  const game = await fleet({ storage });
  storage.state = "hanging";
  const earned = outcomeOf(game.mine.earn());
  await game.tick(2);
  const closing = game.save.close();
  storage.recover();
  await closing;
  await game.tick();
  expect(earned.value).toBe(1);
  await game.crash();
  storage.state = "failing";
  const failed = outcomeOf(game.save.close());
  await game.tick(320);
  expect([failed.value, game.takeErrors().length]).toEqual(["storage-unavailable", 1]);
});

test("a message that was sent while the server was away is reported as dropped", async () => {
  const game = await savedGame(memoryStorage(), { messages: { chat: message(t.string()) } });
  const { client, network } = await game.join();
  network.offline = true;
  await game.deploy();
  await game.tick(3);
  client.send("chat", "Anyone there?");
  network.offline = false;
  await game.settle();
  expect(game.takeErrors()).toEqual([
    expect.stringMatching(/^restarted: message "chat" was sent while the server was away/),
  ]);
});
