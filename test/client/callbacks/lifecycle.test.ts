import { Synchronisable, World } from "synchronisable";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Actor, actorWith, boom, classes, duo, hooked } from "../../support/actors.js";
import { failure, framesTo, play } from "../../support/game.js";

describe("identity", () => {
  test("an instance that is spawned again is a new object with a new ID", async () => {
    const { world, actor, bob, theirs, settle } = await duo();
    const first = actor.objectID;
    world.despawn(actor);
    world.spawn(actor).hp = 5;
    await settle();
    expect(actor.objectID).toBeGreaterThan(first);
    expect([world.get(first), bob.client.get(first)]).toEqual([undefined, undefined]);
    expect(bob.see(actor)).toMatchObject({ hp: 5, ownerID: null });
    expect(theirs.hp).toBe(100);
  });

  test("no ID is reused, and no value is inherited, when objects replace each other", async () => {
    const { world, bob, settle } = await duo();
    const ids = new Set();
    for (let round = 0; round < 6; round++) {
      const actor = world.spawn(new Actor());
      await settle();
      expect(bob.see(actor)).toMatchObject({ hp: 100, bag: [] });
      ids.add(actor.objectID);
      world.despawn(Object.assign(actor, { hp: 1, bag: [1] }));
      await settle();
    }
    expect(ids.size).toBe(6);
  });

  test("an object spawned and despawned between two sends is never sent", async () => {
    const { world, alice, settle } = await duo();
    const frames = framesTo(alice);
    world.despawn(world.spawn(actorWith({ hp: 1 }), { owner: alice.peer }));
    await settle();
    expect(frames).toEqual([]);
  });

  test("spawning twice is an error, and despawning twice is not", async () => {
    const { world, actor } = await duo();
    expect(() => world.spawn(actor)).toThrow(failure("already-spawned", "Actor"));
    expect(() => new World({ classes }).spawn(actor)).toThrow(failure("already-spawned"));
    world.despawn(actor);
    world.despawn(actor);
    expect(world.stats.objects).toBe(0);
  });

  test.each(["setOwner", "setAudience", "override", "sleep", "wake"])("%s needs a live object", async (method) => {
    const { world, actor } = await duo();
    world.despawn(actor);
    for (const object of [actor, new Actor(), new World({ classes }).spawn(new Actor())]) {
      expect(() => world[method](object)).toThrow(failure("not-spawned", "Actor"));
    }
  });

  test("a loop over all() may spawn and despawn", () => {
    const { world } = play({ classes });
    const actors = [1, 2, 3, 4].map((hp) => world.spawn(actorWith({ hp })));
    const visited = [];
    for (const actor of world.all(Actor)) {
      if (visited.push(actor.hp) > 20) break;
      world.despawn(actor);
      world.despawn(actors[2]);
      world.spawn(new Actor());
    }
    expect(visited).toEqual([1, 2, 4]);
    expect([...world.all(Actor)].map(({ hp }) => hp)).toEqual([100, 100, 100]);
  });
});

describe("a frame is one transaction", () => {
  test("create, watchers, each, clean-ups, destroy and update run once each, in that order", async () => {
    const { world, join, settle } = play({ classes });
    const log = [];
    const note = (what) => (actor) => log.push(`${what} ${actor.x}`);
    const [stays, goes] = [1, 2].map((x) => world.spawn(actorWith({ x })));
    const { client, see } = await join(hooked({ create: note("create"), destroy: note("destroy") }));
    client.each(Actor, (actor) => note("each")(actor) && (() => note("clean-up")(actor)));
    client.watch(see(stays), "hp", () => log.push("watch"));
    client.on("update", () => log.push("update"));
    expect(log.splice(0)).toEqual(["create 1", "create 2", "each 1", "each 2"]);
    world.despawn(goes);
    stays.hp = 1;
    for (const x of [3, 4]) world.spawn(actorWith({ x }));
    await settle();
    expect(log).toEqual(["create 3", "create 4", "watch", "each 3", "each 4", "clean-up 2", "destroy 2", "update"]);
  });

  test("a joiner logs the same events as a client that saw the spawn", async () => {
    const { world, dial, settle } = play({ classes });
    const logger = () => {
      const log = [];
      const create = (actor) => {
        for (const field of ["hp", "x"]) {
          client.watch(actor, field, (...values) => log.push([field, ...values]), { immediate: true });
        }
      };
      const { client } = dial(hooked({ create }));
      return log;
    };
    const early = logger();
    await settle();
    const actor = world.spawn(actorWith({ x: 5 }));
    await settle();
    const late = logger();
    await settle();
    actor.hp = 9;
    await settle();
    expect(early).toEqual([
      ["hp", 100, undefined],
      ["x", 5, undefined],
      ["hp", 9, 100],
    ]);
    expect(late).toEqual(early);
  });

  test.each([
    ["despawned", (world, actor) => world.despawn(actor), { x: 7, spot: { x: 3, y: 0 }, bag: [1] }],
    ["hidden", (world, actor) => world.setAudience(actor, "owner"), { x: 0, spot: { x: 0, y: 0 }, bag: [] }],
    [
      "hidden and then despawned",
      (world, actor) => [world.setAudience(actor, "owner"), world.despawn(actor)],
      { x: 0, spot: { x: 0, y: 0 }, bag: [] },
    ],
  ])("destroy() sees last values only of what was visible to the end: %s", async (_, remove, expected) => {
    const { world, join, actor, settle } = await duo();
    const seen = [];
    await join(hooked({ destroy: ({ x, spot, bag }) => seen.push(structuredClone({ x, spot, bag })) }));
    Object.assign(actor, { x: 7, spot: { x: 3, y: 0 }, bag: [1] });
    remove(world, actor);
    actor.x = 8;
    await settle();
    expect(seen).toEqual([expected]);
  });

  test("last values of owner-only fields go to the owner alone", async () => {
    const { world, actor, mine, theirs, settle } = await duo();
    world.despawn(Object.assign(actor, { secret: 41, score: 3 }));
    await settle();
    expect([mine.secret, theirs.secret]).toEqual([41, 0]);
    expect([mine.score, theirs.score]).toEqual([3, 3]);
  });

  test.each([
    ["returns false", () => false, "create-refused: Actor.create() returned false"],
    ["throws", boom, "callback-failed: Actor.create() threw: boom"],
  ])("an object whose create() %s is reported and left out of everything", async (_, refuse, error) => {
    const { world, join, actor, settle, takeErrors } = await duo();
    const log = [];
    const { client, see } = await join(
      hooked({ create: ({ hp }) => (hp === 0 ? refuse() : true), destroy: () => log.push("destroy") }),
    );
    client.each(Actor, ({ hp }) => hp === 0 && log.push("each"));
    client.watch(see(actor), "x", () => log.push(see(actor).friend));
    const dud = world.spawn(actorWith({ hp: 0 }));
    Object.assign(actor, { friend: dud, x: 1 });
    await settle();
    expect([...client.all(Actor)]).toEqual([see(actor)]);
    dud.x = 5;
    await settle();
    world.despawn(dud);
    await settle();
    expect(log).toEqual([null]);
    expect(takeErrors()).toEqual([error]);
  });

  test("each client callback that throws is reported, and the rest carry on", async () => {
    const { world, join, settle, takeErrors } = play({ classes });
    const { client } = await join(hooked({ destroy: boom }));
    client.each(Actor, boom);
    client.each(Actor, () => boom);
    const actors = [world.spawn(new Actor()), world.spawn(new Actor())];
    await settle();
    client.on("update", async () => boom());
    for (const actor of actors) world.despawn(actor);
    await settle();
    const going = ["The clean-up of each(Actor)", "Actor.destroy()"];
    const culprits = ["each(Actor)", "each(Actor)", ...going, ...going, 'A "update" listener'];
    expect(takeErrors()).toEqual(culprits.map((what) => `callback-failed: ${what} threw: boom`));
  });

  test.each(["join", "tick", "leave"])("a %s listener that throws harms no other listener", async (event) => {
    const { world, join, settle, takeErrors } = play({ classes });
    const next = vi.fn();
    const stop = world.on(event, () => {
      stop();
      boom();
    });
    world.on(event, next);
    (await join()).client.close();
    await settle();
    expect(next).toHaveBeenCalled();
    expect(takeErrors()).toEqual([`callback-failed: A "${event}" listener threw: boom`]);
  });

  test("errors go to the console when nobody listens", () => {
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => logged.mockRestore());
    const world = new World();
    world.on("tick", boom);
    world.tick();
    expect(logged.mock.calls).toEqual([[failure("callback-failed", "boom")]]);
  });
});

describe("each and close", () => {
  test("stopping each runs its clean-ups, and it hears no more", async () => {
    const { world, bob, settle } = await duo();
    const cleanUp = vi.fn();
    const listener = vi.fn(() => cleanUp);
    bob.client.each(Synchronisable, listener)();
    expect(cleanUp).toHaveBeenCalledOnce();
    world.spawn(new Actor());
    await settle();
    bob.client.close();
    expect([listener.mock.calls.length, cleanUp.mock.calls.length]).toEqual([1, 1]);
  });

  test("each that starts inside create() gets every object once", async () => {
    const { world, dial, settle } = play({ classes });
    for (const x of [1, 2, 3]) world.spawn(actorWith({ x }));
    const seen = [];
    const { client } = dial(hooked({ create: ({ x }) => void (x === 2 && client.each(Actor, (a) => seen.push(a.x))) }));
    await settle();
    expect(seen).toEqual([1, 2, 3]);
  });

  test.each(["between frames", "inside create()"])("closing a client %s destroys each object once", async (when) => {
    const { world, join, settle } = play({ classes });
    const destroyed = [];
    const create = () => void (when === "inside create()" && client.close());
    const { client } = await join(hooked({ create, destroy: ({ x }) => destroyed.push(x) }));
    for (const x of [1, 2]) world.spawn(actorWith({ x }));
    await settle();
    client.close();
    expect(destroyed).toEqual([1, 2]);
    expect([...client.all(Actor)]).toEqual([]);
  });
});

test("an each listener that closes the client has its clean-up run, and hears of no more objects", async () => {
  const { world, bob, settle } = await duo();
  world.spawn(new Actor());
  await settle();
  const log = [];
  bob.client.each(Actor, () => {
    log.push("given");
    bob.client.close();
    return () => log.push("cleaned up");
  });
  expect(log).toEqual(["given", "cleaned up"]);
});
