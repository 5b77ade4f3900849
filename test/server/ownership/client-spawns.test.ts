import { bidirectional, Refusal, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { describe, expect, test } from "vitest";
import { failure, play } from "../../support/game.js";

class Prop extends Synchronisable {
  @sync(toClient) shape = "box";
  @sync(toClient) worth = 1;
  @sync(toServer, t.int(), { validate: (next) => Math.min(next, 10) }) size = 1;
  @sync(toServer, t.array(t.int())) marks = [];
  log = [];
  override create() {
    this.log.push(`create ${this.shape} ${this.size}`);
    if (this.shape === "rude") throw new Refusal("mind your language");
    if (this.shape === "bug") throw new Error("secret");
    return this.shape !== "bad";
  }
  override destroy() {
    this.log.push("destroy");
  }
}

async function start(permit = {}) {
  const game = play({ classes: { Prop }, delay: 40 });
  if (permit) game.world.allowSpawn(Prop, { fields: ["shape"], ...permit });
  const [alice, bob] = [await game.join(), await game.join()];
  const outcome = async (promise) => (await Promise.all([promise.catch((error) => error), game.settle()]))[0];
  const make = (values = {}, { client } = alice) => outcome(client.spawn(Object.assign(new Prop(), values)));
  return { ...game, alice, bob, outcome, make };
}

test("the client's instance becomes the copy, with only the allowed values, validated", async () => {
  const { world, alice, bob, outcome, settle } = await start();
  const prop = Object.assign(new Prop(), { shape: "ball", worth: 99, size: 50, marks: [1] });
  expect(await outcome(alice.client.spawn(prop))).toBe(prop);
  const made = world.get(prop.objectID);
  expect([alice.see(made) === prop, made.owner === alice.peer]).toEqual([true, true]);
  for (const each of [made, prop]) {
    expect(each).toMatchObject({ shape: "ball", worth: 1, size: 10, marks: [1], log: ["create ball 10"] });
  }
  expect(bob.see(made)).toMatchObject({ shape: "ball", size: 1 });
  prop.size = 3;
  await settle();
  expect(made.size).toBe(3);
  expect(await outcome(alice.client.despawn(prop))).toBeUndefined();
  expect([made.log[1], prop.log[1], world.all(Prop).size]).toEqual(["destroy", "destroy", 0]);
});

test("a spawn's values are held to their fields' rules, as writes are", async () => {
  class Path extends Array {}
  class Kite extends Synchronisable {
    @sync(bidirectional, t.array(t.int())) path = new Path();
    @sync(bidirectional, t.any()) tiedTo = null;
  }
  const { world, join, settle, takeErrors } = play({ classes: { Kite } });
  world.allowSpawn(Kite);
  const { client } = await join();
  const [first] = await Promise.all([client.spawn(new Kite()), settle()]);
  expect.soft(takeErrors()).toEqual([]);
  const tied = client.spawn(Object.assign(new Kite(), { tiedTo: first })).catch((error) => error);
  await settle();
  expect([await tied, world.all(Kite).size]).toEqual([failure("wrong-type", "t.ref"), 1]);
});

test("spawning is off unless allowed", async () => {
  const { world, make } = await start(null);
  expect([await make(), world.all(Prop).size]).toEqual([failure("refused", "allowSpawn"), 0]);
});

test("an object that create() refuses is seen by nobody and uses no quota", async () => {
  const { world, bob, make, takeErrors } = await start({ maxPerPeer: 1 });
  const seen = [];
  bob.client.each(Prop, ({ shape }) => void seen.push(shape));
  expect(await make({ shape: "bad" })).toEqual(failure("refused"));
  expect(await make({ shape: "rude" })).toEqual(failure("refused", "language"));
  expect(await make({ shape: "bug" })).toEqual(failure("call-failed"));
  await make();
  expect([seen, world.all(Prop).size, takeErrors().length]).toEqual([["box"], 1, 1]);
});

test("the quota is each maker's own, outlasts a handover and is freed by a despawn", async () => {
  const { world, bob, make } = await start({ maxPerPeer: 1 });
  const first = world.get((await make()).objectID);
  world.setOwner(first, bob.peer);
  expect([await make(), await make({}, bob)]).toEqual([failure("refused", "maxPerPeer"), expect.any(Prop)]);
  world.despawn(first);
  expect(await make()).toBeInstanceOf(Prop);
});

test("a client may despawn only what a client made and it owns", async () => {
  const { world, alice, bob, make, outcome } = await start();
  const given = world.spawn(new Prop(), { owner: alice.peer });
  const prop = await make();
  expect(await outcome(alice.client.despawn(alice.see(given)))).toEqual(failure("refused"));
  expect(await outcome(bob.client.despawn(bob.see(prop)))).toEqual(failure("not-owner"));
  expect(await outcome(alice.client.spawn(prop))).toEqual(failure("already-spawned"));
  expect(world.all(Prop).size).toBe(2);
});

test("a despawn that crosses the server's needs nobody to await it", async () => {
  const { world, alice, make, settle } = await start();
  const prop = await make();
  alice.client.despawn(prop);
  world.despawn(world.get(prop.objectID));
  await settle();
  expect(prop.log).toEqual(["create box 1", "destroy"]);
});

test("a write made while the spawn is on its way is not lost", async () => {
  const { world, alice, outcome } = await start();
  const prop = new Prop();
  const spawned = alice.client.spawn(prop);
  prop.size = prop.worth = 7;
  prop.marks.push(2);
  await outcome(spawned);
  for (const each of [prop, world.get(prop.objectID)]) expect(each).toMatchObject({ size: 7, marks: [2], worth: 1 });
});

test("an instance can be spawned again after its despawn", async () => {
  const { world, alice, make, outcome } = await start();
  const prop = await make({ size: 4 });
  await outcome(alice.client.despawn(prop));
  await outcome(alice.client.spawn(prop));
  expect([world.get(prop.objectID).size, alice.client.one(Prop) === prop]).toEqual([4, true]);
});

test("the permit's audience and onOwnerLeave apply", async () => {
  const { world, alice, bob, make, settle } = await start({ audience: "owner", onOwnerLeave: "keep" });
  await make();
  await settle(alice.client.close());
  expect([bob.client.all(Prop).size, world.all(Prop).size]).toEqual([0, 1]);
});

test.each([
  { fields: ["colour"] },
  { fields: "shape" },
  { maxPerPeer: -1 },
  { audience: "all" },
  { onOwnerLeave: "x" },
])("allowSpawn refuses %j at once", (options) => {
  const { world } = play({ classes: { Prop } });
  expect(() => world.allowSpawn(Prop, options)).toThrow(expect.objectContaining({ name: "SyncError" }));
});

test("a spawn waits out a long break, so that it never fails and then happens", async () => {
  const { world, alice, tick, outcome } = await start();
  alice.network.offline = true;
  alice.network.cut();
  const prop = new Prop();
  const made = alice.client.spawn(prop).catch((error) => error);
  await tick(15 * 30);
  alice.network.offline = false;
  expect(await outcome(made)).toBe(prop);
  expect([...world.all(Prop)].map(alice.see)).toEqual([prop]);
});

describe("a create() on the server that does more than decide", () => {
  const log = [];
  class Bomb extends Synchronisable {
    @sync(bidirectional) rude = false;

    @rpc(toClient)
    thud() {
      log.push("thud");
    }

    create() {
      if (!this.world) return log.push("made");
      this.thud();
      if (!this.rude) this.world.despawn(this);
      return !this.rude;
    }

    destroy() {
      log.push(this.world ? "ended on the server" : "ended");
    }
  }

  test.each([
    ["shows nobody what it refuses, though it has called it", true, "refused", []],
    [
      "may despawn it at once",
      false,
      undefined,
      ["ended", "ended", "ended on the server", "made", "made", "thud", "thud"],
    ],
  ])("%s", async (_, rude, code, events) => {
    const { world, join, settle } = play({ classes: { Bomb } });
    world.allowSpawn(Bomb);
    const [alice] = [await join(), await join()];
    log.length = 0;
    const outcome = alice.client.spawn(Object.assign(new Bomb(), { rude })).catch((error) => error);
    await settle();
    expect([(await outcome).code, log.sort()]).toEqual([code, events]);
  });
});

test("an object that validate despawns while it is being made does the world no harm", async () => {
  class Mine extends Synchronisable {
    @sync(bidirectional, t.int(), {
      validate(next, _, mine) {
        mine.world.despawn(mine);
        return next;
      },
    })
    charge = 0;
  }
  const { world, join, settle } = play({ classes: { Mine } });
  world.allowSpawn(Mine);
  const { client } = await join();
  const outcome = client.spawn(Object.assign(new Mine(), { charge: 1 })).catch((error) => error);
  await settle();
  world.spawn(new Mine());
  await settle();
  expect([await outcome, client.all(Mine).size]).toEqual([failure("refused"), 1]);
});
