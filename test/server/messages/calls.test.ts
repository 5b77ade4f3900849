import {
  decorate,
  message,
  type Peer,
  Refusal,
  rpc,
  Synchronisable,
  sync,
  t,
  toClient,
  toServer,
} from "synchronisable";
import { expect, test } from "vitest";
import { failure, framesTo, play } from "../../support/game.js";

class Rock extends Synchronisable {}
class Ship extends Synchronisable {
  @sync(toClient) gold = 5;
  @sync(toServer) aim = 0;
  log = [];

  @rpc(toServer, [t.int()], { returns: t.int() })
  async buy(price: number, caller?: Peer) {
    if (price < 0) throw new Error("secret");
    if (price > this.gold) throw new Refusal("poor");
    this.log.push(caller);
    this.gold -= price;
    return this.gold;
  }
  @rpc(toServer) fire() {
    this.log.push(this.aim);
  }
  @rpc(toServer, [t.ref(() => Rock)], { callers: "everyone" }) hail(rock, caller?: Peer) {
    this.log.push(rock, caller);
  }
  @rpc(toClient, [t.any()]) say(what) {
    this.log.push([what, this.gold]);
  }
  @rpc(toClient, [t.string()], { audience: "owner" }) whisper(text) {
    this.log.push(text);
  }
  @rpc(toClient, [t.string()], { audience: (peer) => peer.data.spy === true }) leak(text) {
    this.log.push(text);
  }
  @rpc(toClient, [t.string()], { returns: t.int(), timeoutMs: 500 })
  async measure(text: string) {
    if (text === "") throw new Refusal("empty");
    return text === "never" ? new Promise<number>(() => {}) : text.length;
  }
  override destroy() {
    this.log.push("destroy");
  }
}
const classes = { Ship, Rock };
const messages = { note: message(t.string()) };

async function start(options = {}) {
  const game = play({ classes, messages, delay: 40, ...options });
  const [alice, bob] = [await game.join(), await game.join()];
  const ship = game.world.spawn(new Ship(), { owner: alice.peer });
  await game.settle();
  return { ...game, alice, bob, ship, mine: alice.see(ship), theirs: bob.see(ship) };
}
const carries = (frames, text) =>
  frames.some((bytes) => [...Array(8).keys()].some((by) => shifted(bytes, by).includes(text)));
/** Strings need not start on a byte. */
const shifted = (bytes, by) => Buffer.from(bytes.map((byte, i) => (byte >> by) | (bytes[i + 1] << (8 - by))));

test("a call runs on the server alone, with its caller, and its result comes after the state", async () => {
  const { alice, ship, mine, settle } = await start();
  const answer = mine.buy(2, "forged").then((left) => [left, mine.gold]);
  await settle();
  expect([await answer, ship.log, mine.log]).toEqual([[3, 3], [alice.peer], []]);
});

test("a refusal reaches the caller, and any other exception stays on the server", async () => {
  const { alice, mine, settle, takeErrors } = await start();
  const frames = framesTo(alice);
  const [poor, broken] = [mine.buy(9), mine.buy(-1)];
  await settle();
  await expect(poor).rejects.toBeInstanceOf(Refusal);
  await expect(broken).rejects.toEqual(failure("call-failed", "Ship.buy()"));
  expect([carries(frames, "poor"), carries(frames, "secret")]).toEqual([true, false]);
  expect(takeErrors()).toEqual([expect.stringContaining("secret")]);
});

test("only the owner may call, unless the callers are everyone", async () => {
  const { bob, ship, theirs, settle } = await start();
  const denied = theirs.fire();
  theirs.hail(null);
  await settle();
  await expect(denied).rejects.toEqual(failure("not-owner"));
  expect(ship.log).toEqual([null, bob.peer]);
});

test("a client's writes, calls and messages arrive in the order made", async () => {
  const { world, alice, ship, mine, settle } = await start();
  world.handle("note", (text) => ship.log.push(text + ship.aim));
  for (const aim of [1, 2]) {
    mine.aim = aim;
    mine.fire();
    mine.aim = aim * 10;
    alice.client.send("note", "at ");
  }
  mine.aim = 3;
  await settle();
  expect([ship.log, ship.aim]).toEqual([[1, "at 10", 2, "at 20"], 3]);
});

test("calls and messages keep their order, after watchers and before destroy and update", async () => {
  const { world, alice, ship, mine, settle } = await start();
  alice.client.handle("note", (text) => mine.log.push(text));
  alice.client.watch(mine, "gold", () => mine.log.push("watch"));
  alice.client.on("update", () => mine.log.push("update"));
  ship.say(1);
  alice.peer.send("note", "two");
  ship.say(3);
  world.broadcast("note", "four", { audience: [alice.peer] });
  ship.gold = 9;
  world.despawn(ship);
  await settle();
  expect(mine.log).toEqual(["watch", [1, 9], "two", [3, 9], "four", "destroy", "update"]);
  expect(ship.log).toEqual([]);
});

test.each([
  ["a despawn", "object-gone", (world, ship) => world.despawn(ship)],
  ["hiding", "object-gone", (world, ship) => world.setAudience(ship, () => false)],
  ["a handover", "not-owner", (world, ship, bob) => world.setOwner(ship, bob.peer)],
])("a call that crosses %s fails with %s, and needs nobody to await it", async (_, code, cross) => {
  const { world, bob, ship, mine, settle } = await start();
  mine.fire();
  const heeded = mine.buy(1);
  cross(world, ship, bob);
  await settle();
  mine.fire();
  await settle();
  await expect(heeded).rejects.toEqual(failure(code));
  expect(ship.log).toEqual([]);
});

test.each([
  ["hiding", "object-gone", ({ world, ship }) => world.setAudience(ship, () => false)],
  ["a handover", "object-gone", ({ world, ship, bob }) => world.setOwner(ship, bob.peer)],
  ["a kick", "kicked", ({ alice }) => alice.peer.close()],
])("a question to the owner that crosses %s fails with %s", async (_, code, cross) => {
  const game = await start();
  game.ship.measure("unheeded");
  const heeded = game.ship.measure("heeded");
  cross(game);
  await game.settle();
  await expect(heeded).rejects.toEqual(failure(code));
});

test("a call on a closed client fails through its promise, and needs nobody to await it", async () => {
  const { alice, mine, settle } = await start();
  const open = mine.buy(1);
  mine.fire();
  alice.client.close();
  mine.fire();
  await settle();
  expect(await Promise.allSettled([open, mine.buy(1)])).toMatchObject([
    { status: "rejected" },
    { reason: failure("object-gone") },
  ]);
});

test("the owner answers a call that returns a value, or refuses it, or runs out of time", async () => {
  const { world, ship, tick } = await start();
  const calls = ["four", "", "never"].map((text) => ship.measure(text));
  calls.push(world.spawn(new Ship()).measure("x"));
  await tick(16);
  expect(await Promise.allSettled(calls)).toMatchObject([
    { value: 4 },
    { reason: failure("refused", "empty") },
    { reason: failure("timeout", "500 ms") },
    { reason: failure("no-owner") },
  ]);
});

test.each([false, true])("spawn, call and despawn in one tick all arrive (peer skipped: %s)", async (skipped) => {
  const { world, alice, bob, ship, tick, settle } = await start({ limits: { unackedMs: 200 } });
  const [seen, unseen] = [[], framesTo(bob)];
  alice.client.each(Ship, (copy) => void (copy.isOwner && seen.push(copy.log)));
  if (skipped) alice.network.stall("down");
  ship.gold++;
  await tick(15);
  for (const gold of [7, 8]) {
    const spark = world.spawn(new Ship(), { owner: alice.peer, audience: "owner" });
    spark.say("bang");
    spark.gold = gold;
    world.despawn(spark);
    await tick(3);
  }
  expect(alice.peer.stats.skippedFrames > 0).toBe(skipped);
  alice.network.unstall();
  await settle();
  expect(seen).toEqual([[], [["bang", 7], "destroy"], [["bang", 8], "destroy"]]);
  expect(carries(unseen, "bang")).toBe(false);
});

test("a skipped peer gets a call on an object that lived for some ticks without it", async () => {
  const { world, alice, ship, tick, settle } = await start({ limits: { unackedMs: 200 } });
  const logs = [];
  alice.client.each(Ship, (copy) => void logs.push(copy.log));
  alice.network.stall("down");
  ship.gold++;
  await tick(15);
  const spark = world.spawn(new Ship());
  await tick(2);
  spark.say("bang");
  await tick(2);
  world.despawn(spark);
  await tick(2);
  alice.network.unstall();
  await settle();
  expect(logs).toEqual([[], [["bang", 5], "destroy"]]);
});

test("a call's bytes go only to its audience among those who see the object", async () => {
  const { world, alice, bob, ship, mine, theirs, settle } = await start();
  const frames = [framesTo(alice), framesTo(bob)];
  bob.peer.data.spy = true;
  ship.whisper("for-owner");
  ship.leak("for-spy");
  world.spawn(new Ship(), { owner: alice.peer, audience: "owner" }).leak("for-nobody");
  await settle();
  const texts = ["for-owner", "for-spy", "for-nobody"];
  expect(frames.map((each) => texts.filter((text) => carries(each, text)))).toEqual([["for-owner"], ["for-spy"]]);
  expect([mine.log, theirs.log]).toEqual([["for-owner"], ["for-spy"]]);
});

test("a broadcast's bytes go only to its audience, less the exceptions", async () => {
  const { world, alice, bob, settle } = await start();
  const frames = [framesTo(alice), framesTo(bob)];
  for (const { client } of [alice, bob]) client.handle("note", () => {});
  const options = {
    "to-all": {},
    "but-alice": { except: [alice.peer] },
    listed: { audience: [alice.peer] },
    picked: { audience: (peer) => peer === bob.peer },
    neither: { audience: [bob.peer], except: new Set([bob.peer]) },
  };
  for (const [text, option] of Object.entries(options)) world.broadcast("note", text, option);
  await settle();
  expect(frames.map((each) => Object.keys(options).filter((text) => carries(each, text)))).toEqual([
    ["to-all", "listed"],
    ["to-all", "but-alice", "picked"],
  ]);
});

test("a peer does not get the calls made before it joined", async () => {
  const { ship, dial, world, settle } = await start({ sendRate: 10, delay: 0 });
  let joined = false;
  world.on("tick", () => joined || ship.say("early"));
  world.on("join", () => {
    joined = true;
    ship.say("late");
  });
  const carol = dial();
  await settle();
  expect(carol.see(ship).log).toEqual([["late", 5]]);
});

test("a reference in a call is the receiver's own instance, or null if it cannot see it", async () => {
  const { world, alice, bob, ship, mine, theirs, settle } = await start();
  const rock = world.spawn(new Rock(), { owner: alice.peer, audience: "owner" });
  ship.say(rock);
  await settle();
  const copy = alice.see(rock);
  expect(mine.log[0][0]).toBe(copy);
  expect(theirs.log[0][0]).toBe(null);
  mine.hail(copy);
  await settle();
  expect(ship.log[0]).toBe(rock);
  mine.hail(copy);
  ship.say(rock);
  world.despawn(rock);
  await settle();
  expect(mine.log[1][0]).toBe(copy);
  expect([ship.log.slice(2), bob.client.all(Rock).size]).toEqual([[null, alice.peer], 0]);
});

test("arguments are read when the call is made, and one that does not fit throws", async () => {
  const { world, ship, mine, settle } = await start();
  const list = [1];
  ship.say(list);
  list.push(2);
  expect(() => ship.whisper(1)).toThrow("Argument 1 of Ship.whisper()");
  expect(() => mine.buy("x")).toThrow("Argument 1 of Ship.buy()");
  expect(() => new Ship().say(1)).toThrow(failure("not-spawned"));
  world.despawn(ship);
  expect(() => ship.say(1)).toThrow(failure("not-spawned"));
  await settle();
  expect(mine.log).toEqual([[[1], 5], "destroy"]);
});

test("an override in either side's subclass is still a call, and super works", async () => {
  const side = (name) =>
    class extends Ship {
      override fire() {
        this.log.push(name);
        super.fire();
      }
      override whisper(text) {
        super.whisper(`${name} ${text}`);
      }
    };
  const [ServerShip, ClientShip] = [side("server"), side("client")];
  const { world, join, settle } = play({ classes: { Ship: ServerShip } });
  const alice = await join({ classes: { Ship: ClientShip } });
  const ship = world.spawn(new ServerShip(), { owner: alice.peer });
  ship.whisper("hears");
  await settle();
  alice.see(ship).fire();
  await settle();
  expect([ship.log, alice.see(ship).log]).toEqual([["server", 0], ["client hears"]]);
});

test("a method that is a call only in a subclass stays plain in its parent, and decorate declares calls", async () => {
  class Base extends Synchronisable {
    rung = 0;
    ring() {
      this.rung++;
    }
  }
  class Bell extends Base {}
  decorate(Bell, { ring: rpc(toClient) });
  const { world, join, settle } = play({ classes: { Base, Bell } });
  const alice = await join();
  const objects = [world.spawn(new Base()), world.spawn(new Bell())];
  for (const object of objects) object.ring();
  await settle();
  expect([...objects, ...objects.map(alice.see)].map(({ rung }) => rung)).toEqual([1, 0, 0, 1]);
});

test("a call brings a sleeping object's state first", async () => {
  const { world, ship, mine, settle } = await start();
  world.sleep(ship);
  await settle();
  ship.gold = 8;
  ship.say("awake");
  await settle();
  expect(mine.log).toEqual([["awake", 8]]);
});

test.each([
  ["no direction", () => rpc([t.int()])],
  ["types outside a list", () => rpc(toServer, t.int())],
  ["callers towards clients", () => rpc(toClient, [], { callers: "everyone" })],
  ["a result from everyone", () => rpc(toClient, [], { returns: t.int(), audience: "everyone" })],
  ["a timeout of 0", () => rpc(toServer, [], { timeoutMs: 0 })],
])("@rpc refuses %s", (_, declare) => expect(declare).toThrow(failure("bad-option")));
