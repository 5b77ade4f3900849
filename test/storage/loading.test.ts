import { decorate, group, Synchronisable, saved, sync, t, toClient, World } from "synchronisable";
import { memoryStorage, persist } from "synchronisable/storage";
import { VirtualClock } from "synchronisable/testing";
import { expect, test } from "vitest";
import { failure } from "../support/game.js";
import { outcomeOf } from "../support/saved-game.js";

/** One version of a class. Each field is its initial value, and the arguments of `sync` after the direction. */
function version(fields) {
  class Chest extends Synchronisable {
    constructor() {
      super();
      for (const [name, [initial]] of Object.entries(fields)) this[name] = structuredClone(initial);
    }
  }
  decorate(
    Chest,
    Object.fromEntries(Object.entries(fields).map(([name, [, ...rest]]) => [name, sync(toClient, ...rest)])),
  );
  return Chest;
}

async function open(storage, options, saveOptions = {}, equip = (_world) => {}) {
  const world = new World({ clock: new VirtualClock(), ...options });
  const errors = [];
  world.on("error", ({ code, message }) => errors.push(`${code}: ${message}`));
  equip(world);
  return { world, errors, save: await persist(world, { storage, ...saveOptions }) };
}

/** A storage with one chest of that version. */
async function stored(fields, values = {}) {
  const [storage, Chest] = [memoryStorage(), version(fields)];
  const { save } = await open(storage, { classes: { Chest } }, {}, (world) =>
    world.on("create", () => Object.assign(world.spawn(new Chest()), values)),
  );
  await save.close();
  return storage;
}

const reopen = (storage, fields, saveOptions?) => open(storage, { classes: { Chest: version(fields) } }, saveOptions);

test("a new field or member takes its initial value, and renames follow `was`", async () => {
  const storage = await stored({ slots: [0], at: [{ x: 0 }, t.struct({ x: t.int() })] }, { slots: 4, at: { x: 2 } });
  const Box = version({
    items: [0, { was: ["things", "slots"] }],
    fresh: [9],
    at: [{ x: 0, y: 5 }, t.struct({ x: t.number(), y: t.int() })],
  });
  const renamed = await open(storage, { classes: { Box }, was: { Box: "Chest" } });
  expect({ ...renamed.world.get(1) }).toEqual({ items: 4, fresh: 9, at: { x: 2, y: 5 } });
  await renamed.save.close();
  expect((await storage.read("main", false)).objects).toEqual([
    [1, "Box", '{"fields":{"at":{"x":2,"y":5},"fresh":9,"items":4}}'],
  ]);
});

test("a field that the code lacks is kept and reported, so that a deploy can be rolled back", async () => {
  const newer = { coins: [0], gems: [new Map()] };
  const storage = await stored(newer, { gems: new Map([["red", 2n]]) });
  const older = await reopen(storage, { coins: [0] });
  expect(older.errors).toEqual([expect.stringMatching(/^unknown-saved-field.*Chest.gems/)]);
  older.world.get(1).coins = 3;
  await older.save.close();
  expect({ ...(await reopen(storage, newer)).world.get(1) }).toEqual({ coins: 3, gems: new Map([["red", 2n]]) });
});

test("everything that does not fit is listed, and the save is left as it is", async () => {
  const storage = await stored(
    { old: [0], kind: ["a", t.enum(["a", "b"])], hp: [0, t.int()], name: [""], at: [{ x: 0, y: 0 }] },
    { kind: "b", hp: 300 },
  );
  const before = await storage.read("main", false);
  const next = {
    fresh: [0],
    kind: ["a", t.enum(["a"])],
    hp: [0, t.int({ max: 255 })],
    name: [0, t.int()],
    at: [{ x: 0 }, t.struct({ x: t.int() })],
  };
  const error = await reopen(storage, next).catch((caught) => caught);
  expect(error.code).toBe("needs-migration");
  expect(error.message.split("\n- ").slice(1)).toEqual([
    'Chest.at of object 1 has a member "y" that its type lacks',
    "Chest.hp of object 1 is outside int(max 255)",
    'Chest.kind of object 1 holds a string where it needs one of ["a"]',
    "Chest.name of object 1 holds a string where it needs a number",
    expect.stringContaining("has lost old and gained fresh"),
  ]);
  await expect(open(storage, { classes: { Box: version({}) } })).rejects.toEqual(
    failure("needs-migration", "class Chest"),
  );
  expect(await storage.read("main", false)).toEqual(before);
});

test("migrations run in order, once each, and not on a new save", async () => {
  const storage = await stored({ coins: [0], colour: [""] }, { coins: 1 });
  const migrations = {
    1(data) {
      for (const chest of data.all("Chest")) delete chest.fields.colour;
      data.add("Chest", { coins: 10 }).parent = 1;
    },
    2: async (data) => data.all().forEach(({ fields }) => void Object.assign(fields, { coins: fields.coins * 2 })),
  };
  for (const _ of [0, 1]) {
    const { world, save, errors } = await reopen(storage, { coins: [0] }, { migrations });
    expect([world.get(1).coins, world.childrenOf(world.get(1))[0].coins, errors]).toEqual([2, 20, []]);
    await save.close();
  }
  await (await reopen(storage, {}, { key: "new", migrations: { 1: () => expect.unreachable() } })).save.close();
  await reopen(storage, {}, { key: "new", migrations: { 1: () => expect.unreachable() } });
});

test.each([
  ["throws", { 1: () => null.x }, "Migration 1 has failed"],
  [
    "leaves what JSON would lose",
    { 1: (data) => Object.assign(data.get(1).fields, { coins: new Map() }) },
    "fields.coins is a Map",
  ],
  ["leaves an orphan", { 1: (data) => Object.assign(data.get(1), { parent: 5 }) }, "inside object 5"],
  ["has been dropped from the code too soon", { 2: () => {} }, "needs migration 1"],
])("a migration that %s changes nothing", async (_, migrations, text) => {
  const storage = await stored({ coins: [0] });
  await expect(reopen(storage, { coins: [0] }, { migrations })).rejects.toEqual(failure("needs-migration", text));
  expect((await reopen(storage, { coins: [0] })).world.get(1).coins).toBe(0);
});

test("a level that is built outside `create`, or whose building fails, is not stored", async () => {
  const [storage, Chest] = [memoryStorage(), version({ coins: [0] })];
  const options = { classes: { Chest } };
  await expect(open(storage, options, {}, (world) => world.spawn(new Chest()))).rejects.toEqual(
    failure("bad-option", '"create"'),
  );
  await expect(open(storage, options, {}, (world) => world.tick())).rejects.toEqual(
    failure("bad-option", "before serve"),
  );
  const failing = (world) => world.on("create", async () => world.spawn(new Chest()).x.y);
  await expect(open(storage, options, {}, failing)).rejects.toEqual(failure("callback-failed", '"create"'));
  expect(await storage.list({})).toEqual([]);
  const { world } = await open(storage, options);
  expect(() => world.on("create", () => {})).toThrow(failure("bad-option", "never run"));
});

test("a world that is not saved is created before its first tick", () => {
  const world = new World();
  const events = [];
  for (const name of ["tick", "load", "create"]) world.on(name, () => events.push(name));
  world.tick();
  world.tick();
  expect(events).toEqual(["create", "tick", "tick"]);
});

test("objects that are not saved may be spawned first, and do not take a saved one's ID", async () => {
  const storage = await stored({ coins: [0] }, { coins: 5 });
  const Chest = version({ coins: [0] });
  const { world } = await open(storage, { classes: { Chest } }, {}, (each) =>
    each.spawn(new Chest(), { saved: false }),
  );
  expect([1, 2].map((id) => world.get(id).coins)).toEqual([5, 0]);
});

test("what cannot be saved is refused when it is given, or reported and kept as it last was", async () => {
  class Safe extends Synchronisable {
    @saved(t.enum(["shut", "open"])) door = "shut";
    @saved() code = 1;
  }
  const [storage, options] = [memoryStorage(), { classes: { Safe } }];
  const { world, save, errors } = await open(storage, options);
  const [safe, loose] = [world.spawn(new Safe()), world.spawn(new Safe(), { saved: false, audience: () => true })];
  expect(() => world.spawn(new Safe(), { audience: () => true })).toThrow(failure("not-saveable", "audiences"));
  expect(() =>
    world.setAudience(
      safe,
      group(() => 1),
    ),
  ).toThrow(failure("not-saveable", "audiences"));
  expect(() => world.allowSpawn(Safe, { audience: () => true })).toThrow(failure("not-saveable", "audiences"));
  expect(() => world.setParent(safe, loose)).toThrow(failure("not-saveable", "inside a Safe"));
  safe.door = "open";
  await save.flush();
  Object.assign(safe, { door: "ajar", code: 2 });
  await save.close();
  expect(errors).toEqual([expect.stringMatching(/^not-saveable: Safe.door/)]);
  expect({ ...(await open(storage, options)).world.get(1) }).toEqual({ door: "open", code: 2 });
});

test("loading edits no constant, and sets accessors that depend on each other", async () => {
  const START = Object.freeze([1]);
  const SHARED = { x: 0 };
  class Hero extends Synchronisable {
    @sync(toClient) items = START;
    @saved() home = SHARED;
    life = 1;
    most = 1;
    @sync(toClient) get hp() {
      return this.life;
    }
    set hp(value) {
      this.life = Math.min(value, this.most);
    }
    @sync(toClient) get max() {
      return this.most;
    }
    set max(value) {
      this.most = value;
    }
  }
  const [storage, options] = [memoryStorage(), { classes: { Hero } }];
  const { world, save } = await open(storage, options);
  Object.assign(world.spawn(new Hero()), { items: [2], home: { x: 3 }, max: 50, hp: 40 });
  await save.close();
  expect((await open(storage, options)).world.get(1)).toMatchObject({ items: [2], home: { x: 3 }, hp: 40 });
  expect(SHARED.x).toBe(0);
});

test("a second opener fails while the first is running, and takes over from one that has hung", async () => {
  const [clock, ownClock] = [new VirtualClock(), new VirtualClock()];
  const [storage, Chest] = [memoryStorage({ clock }), version({ coins: [0] })];
  const first = await open(storage, { classes: { Chest }, clock: ownClock });
  const chest = first.world.spawn(new Chest());
  const attempt = async (clocks) => {
    const outcome = outcomeOf(open(storage, { classes: { Chest }, clock }));
    for (let ms = 0; ms < 6300; ms += 50) {
      for (const each of clocks) each.advance(50);
      for (let turn = 0; turn < 20; turn++) await null;
    }
    return outcome.value;
  };
  expect(await attempt([clock, ownClock])).toBe("save-in-use");
  const second = await attempt([clock]);
  chest.coins = 5;
  await expect(first.save.flush()).rejects.toEqual(failure("save-taken"));
  first.world.tick();
  expect([first.world.tickNumber, first.errors.length, second.world.get(1).coins]).toEqual([0, 1, 0]);
});

test("a field without a type gains the new members of its initial value, and refuses another kind of value", async () => {
  const storage = await stored({ stats: [{ hp: 1, gone: 1 }], bag: [[]] }, { stats: { hp: 7 }, bag: [1] });
  await expect(reopen(storage, { stats: [{ hp: 1 }], bag: [new Set()] })).rejects.toThrow(
    failure("needs-migration", /Chest.bag.*Array.*Set/),
  );
  const { world } = await reopen(storage, { stats: [{ hp: 1, gone: 1, mana: 5 }], bag: [[]] });
  expect({ ...world.get(1) }).toEqual({ stats: { hp: 7, mana: 5 }, bag: [1] });
});

test("the items of a union's removed case do not load as another case that looks like it", async () => {
  class Axe {
    damage = 1;
  }
  class Bow {
    damage = 1;
  }
  const [axe, bow] = [Axe, Bow].map((Class) => t.struct({ damage: t.int() }, () => new Class()));
  const storage = await stored({ items: [[], t.array(t.union([axe, bow]))] }, { items: [new Axe(), new Bow()] });
  await expect(reopen(storage, { items: [[], t.array(t.union([bow]))] })).rejects.toThrow(
    failure("needs-migration", "holds a Axe"),
  );
});

test("a migration removes an object with its children, and cannot set a field to undefined", async () => {
  const [storage, Chest] = [memoryStorage(), version({ coins: [0] })];
  const { save } = await open(storage, { classes: { Chest } }, {}, (world) =>
    world.on("create", () => {
      const spawn = (parent?) => world.spawn(new Chest(), { parent });
      spawn(spawn(spawn()));
      spawn();
    }),
  );
  await save.close();
  const slip = (data) => Object.assign(data.get(4).fields, { coins: undefined });
  await expect(reopen(storage, { coins: [0] }, { migrations: { 1: slip } })).rejects.toThrow(
    failure("needs-migration", "coins is undefined"),
  );
  const { world } = await reopen(storage, { coins: [0] }, { migrations: { 1: (data) => data.remove(data.get(1)) } });
  expect(Array.from(world.all(Synchronisable), ({ objectID }) => objectID)).toEqual([4]);
});

test("what waits for a commit is not told of success when that commit cannot hold a value", async () => {
  const { world, save } = await reopen(await stored({ bag: [[]] }), { bag: [[]] });
  world.get(1).bag.push(new (class Stack {})());
  await expect(save.flush()).rejects.toThrow(failure("not-saveable", "Chest.bag"));
});

test("a name that has passed to a new field or class does not bring it what was stored", async () => {
  const storage = await stored({ gold: [500] });
  const [Box, Chest] = [version({ silver: [0, { was: "gold" }], gold: [0] }), version({})];
  for (let load = 0; load < 2; load++) {
    const { world, save } = await open(storage, { classes: { Box, Chest }, was: { Box: "Chest" } });
    expect({ ...world.get(1) }).toEqual({ silver: 500, gold: 0 });
    await save.close();
  }
});

test("a change from 0 to −0 is saved", async () => {
  const fields = { lean: [0, t.nullable(t.number())] };
  const storage = await stored(fields);
  const { world, save } = await reopen(storage, fields);
  world.get(1).lean = -0;
  await save.close();
  expect((await reopen(storage, fields)).world.get(1).lean).toBe(-0);
});
