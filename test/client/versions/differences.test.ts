import { bidirectional, Motion, message, predicted, rpc, Synchronisable, t, toClient, toServer } from "synchronisable";
import { memoryStorage, persist } from "synchronisable/storage";
import { describe, expect, test } from "vitest";
import { framesTo } from "../../support/game.js";
import { outcomeOf } from "../../support/saved-game.js";
import { classWith, DIRECTIONS, mixed } from "../../support/versions.js";

const int = t.int();
const matching = (...texts) => texts.map((text) => expect.stringMatching(text));

describe.each(DIRECTIONS)("%s", (_, serverVersion, pageVersion) => {
  /** One class of each version, one object, and a page that owns it. */
  async function start(server, page, values = {}, { serverMethods = {}, pageMethods = {}, ...options } = {}) {
    const [Ship, PageShip] = [classWith(server, serverMethods), classWith(page, pageMethods)];
    // It comes first, so that no class has the same number on both sides.
    const Asteroid = classWith({ size: [1, bidirectional, t.any()] }, { burst: [rpc(toClient, [int]), () => {}] });
    const game = mixed(
      { classes: { Ship, Asteroid }, ...options },
      { classes: { Ship: PageShip } },
      serverVersion,
      pageVersion,
    );
    const player = await game.join();
    const ship = game.world.spawn(Object.assign(new Ship(), values), { owner: player.peer });
    await game.settle();
    return { ...player, game, world: game.world, ship, copy: player.see(ship), Ship, PageShip, Asteroid };
  }

  test("skips the classes, fields and members that it lacks", async () => {
    const ref = [null, toClient, t.ref(() => Synchronisable)];
    const { game, world, client, peer, ship, copy, Asteroid } = await start(
      { a: ["a"], at: [{ w: 1, x: 2 }, toClient, t.struct({ w: int, x: int })], secret: [1, bidirectional], ref },
      { at: [{ x: 0 }, toClient, t.struct({ x: int })], ref },
    );
    const asteroid = world.spawn(new Asteroid(), { owner: peer });
    world.setParent(ship, asteroid);
    for (let i = 0; i < 3; i++) {
      Object.assign(ship, { a: [i], at: { w: i, x: 7 + i }, secret: i, ref: asteroid });
      asteroid.size = [i, "large"];
      asteroid.burst(1);
      await game.settle();
    }
    expect([{ ...copy }, client.parentOf(copy), client.all(Synchronisable).size]).toEqual([
      { at: { x: 9 }, ref: null },
      null,
      1,
    ]);
    world.despawn(asteroid);
    await game.settle();
    expect(client.has(copy)).toBe(false);
  });

  test("keeps what the server lacks, and its writes to that stay here", async () => {
    const { game, ship, copy } = await start(
      {
        aim: [{ x: 0 }, bidirectional, t.struct({ x: int })],
        bag: [[{ n: 1 }], toClient, t.array(t.struct({ n: int }))],
      },
      {
        aim: [{ x: 0, z: 4 }, bidirectional, t.struct({ x: int, z: int })],
        bag: [[], toClient, t.array(t.struct({ n: int, wear: int }, () => ({ n: 0, wear: 100 })))],
        fuel: [50, toServer],
      },
    );
    expect({ ...copy }).toEqual({ aim: { x: 0, z: 4 }, bag: [{ n: 1, wear: 100 }], fuel: 50 });
    Object.assign(copy.aim, { x: 1, z: 5 });
    copy.fuel = 20;
    await game.settle();
    expect(ship.aim).toEqual({ x: 1 });
    ship.aim.x = 2;
    await game.tick(300);
    expect([copy.aim, copy.fuel]).toEqual([{ x: 2, z: 5 }, 20]);
  });

  test("gets numbers in its own steps, past its own range and max, and cannot write past the server's", async () => {
    const { game, client, ship, copy } = await start(
      {
        hp: [300, bidirectional, t.fixed(0.1, { min: 0, max: 500 })],
        log: [[], toClient, t.array(int)],
        x: [0, toClient, t.fixed(0.01)],
        y: [0],
      },
      {
        hp: [0, bidirectional, t.int({ max: 100 })],
        log: [[], toClient, t.array(int, { max: 1 })],
        x: [0],
        y: [0, toClient, t.fixed(0.5)],
      },
    );
    const logs = [];
    client.watch(copy, "log", (log) => logs.push([...log]));
    Object.assign(ship, { hp: 299.7, log: [1, 2, 3] });
    for (let i = 0; i < 5; i++) {
      ship.x += 0.25;
      ship.y += 0.3;
      await game.tick();
    }
    await game.settle();
    expect([{ ...copy }, logs, ship.hp]).toEqual([{ hp: 300, log: [1, 2, 3], x: 1.25, y: 1.5 }, [[1, 2, 3]], 299.7]);
    copy.hp = 400;
    await game.settle();
    copy.hp = -1;
    await game.settle();
    expect([ship.hp, copy.hp]).toEqual([400, 400]);
    expect(game.takeErrors()).toEqual(matching(/out-of-range: Ship.hp is outside the server's fixed/));
  });

  test("reports an unknown value once, keeps the last one, and edits a collection around it", async () => {
    const item = (...kinds) => t.struct({ kind: t.enum(kinds), n: int });
    const shape = (...kinds) => t.union(kinds.map((kind) => t.struct({ kind: t.enum([kind]) })));
    const fields = (...kinds) => ({
      mood: ["b", toClient, t.enum(kinds)],
      bag: [[], bidirectional, t.array(item(...kinds))],
      shapes: [new Map(), bidirectional, t.map(int, shape(...kinds))],
    });
    const { game, ship, copy } = await start(fields("new", "a", "b"), fields("a", "b", "gone"), { mood: "a" });
    ship.mood = "new";
    ship.bag.push({ kind: "a", n: 1 }, { kind: "new", n: 2 }, { kind: "b", n: 3 });
    ship.shapes.set(1, { kind: "new" }).set(2, { kind: "b" });
    await game.settle();
    expect({ ...copy }).toEqual({ mood: "a", bag: [ship.bag[0], ship.bag[2]], shapes: new Map([[2, { kind: "b" }]]) });
    copy.bag.shift();
    copy.bag.push({ kind: "a", n: 4 });
    copy.shapes.clear();
    await game.settle();
    expect([ship.bag.map(({ n }) => n), [...ship.shapes.keys()]]).toEqual([[2, 3, 4], [1]]);
    copy.bag[0].kind = "gone";
    await game.settle();
    expect([copy.bag[0].kind, ship.bag[1].kind]).toEqual(["b", "b"]);
    expect(game.takeErrors().sort()).toEqual(
      matching(
        /unknown-value: Ship.bag holds "new"/,
        /Ship.mood/,
        /Ship.shapes holds the case .*new/,
        /wrong-type: Ship.bag/,
      ),
    );
  });

  test("keeps the instances of a recursive value, whose unknown members follow their items through its edits", async () => {
    const tree = (more) => {
      const node = t.struct({ ...more, n: int, below: t.array(t.lazy(() => node)) });
      return t.array(node);
    };
    const node = (n, below = []) => ({ tag: `tag ${n}`, n, below });
    const { game, ship, copy } = await start(
      { mine: [[], bidirectional, tree({ tag: t.string() })], shown: [[], toClient, tree({ tag: t.string() })] },
      { mine: [[], bidirectional, tree({})], shown: [[], toClient, tree({})] },
      { mine: [node(1, [node(2), node(3)]), node(4)], shown: [node(1, [node(2)])] },
    );
    const [leaf] = copy.shown[0].below;
    ship.shown[0].below[0].n = 9;
    ship.shown[0].below.unshift(node(5));
    copy.mine[0].below.reverse()[0].n = 30;
    copy.mine.reverse().push({ n: 6, below: [] });
    await game.settle();
    expect(copy.shown[0].below[1]).toBe(leaf);
    expect(leaf.n).toBe(9);
    expect(ship.mine).toEqual([node(4), node(1, [{ ...node(3), n: 30 }, node(2)]), { tag: "", n: 6, below: [] }]);
  });

  test("moves items between places and fields with their unknown members", async () => {
    const fields = (more) => {
      const item = t.struct({ id: t.string(), ...more });
      return {
        bag: [[], bidirectional, t.array(item)],
        hand: [null, bidirectional, t.nullable(item)],
        slots: [new Map(), bidirectional, t.map(int, item)],
      };
    };
    const [a, b, c, d, e] = [..."abcde"].map((id, i) => ({ id, charm: i + 1 }));
    const values = structuredClone({
      bag: [a, b, c],
      slots: new Map([
        [1, d],
        [2, e],
      ]),
    });
    const { game, ship, copy } = await start(fields({ charm: int }), fields({}), values);
    copy.hand = copy.bag.pop();
    copy.bag = copy.bag.map((item) => ({ ...item })).reverse();
    copy.slots.set(3, copy.slots.get(2)).set(2, copy.slots.get(1)).set(1, { id: "new" });
    await game.settle();
    expect([ship.bag, ship.hand, [...ship.slots.values()]]).toEqual([[b, a], c, [{ id: "new", charm: 0 }, d, e]]);
  });

  test("does not mix up items that an edit makes look alike", async () => {
    const bag = (more) => ({ bag: [[], bidirectional, t.array(t.struct({ n: int, ...more }))] });
    const items = [1, 2, 3].map((n) => ({ n, charm: n }));
    const { game, ship, copy } = await start(bag({ charm: int }), bag({}), { bag: items });
    copy.bag.shift();
    for (const item of copy.bag) item.n--;
    await game.settle();
    expect(ship.bag).toEqual([
      { n: 1, charm: 2 },
      { n: 2, charm: 3 },
    ]);
  });

  test("keeps the unknown items of a list that it edits and moves at once", async () => {
    const rows = (...kinds) => ({ rows: [[], bidirectional, t.array(t.array(t.enum(kinds)))] });
    const { game, ship, copy } = await start(rows("a", "new"), rows("a"), { rows: [["new"]] });
    copy.rows[0].push("a");
    copy.rows.unshift([]);
    await game.settle();
    expect(ship.rows).toEqual([[], ["new", "a"]]);
    expect(game.takeErrors()).toEqual(matching(/unknown-value/));
  });

  test("cannot edit what stands in for an unknown case, but can replace it", async () => {
    const weapon = (...kinds) => [
      { kind: "sword", n: 1 },
      bidirectional,
      t.union(kinds.map((kind) => t.struct({ kind: t.enum([kind]), n: int }))),
    ];
    const { game, ship, copy } = await start({ weapon: weapon("sword", "bow") }, { weapon: weapon("sword") });
    ship.weapon = { kind: "bow", n: 7 };
    await game.settle();
    copy.weapon.n++;
    await game.settle();
    expect([ship.weapon, copy.weapon.n]).toEqual([{ kind: "bow", n: 7 }, 1]);
    copy.weapon = { kind: "sword", n: 3 };
    await game.settle();
    expect(ship.weapon).toEqual({ kind: "sword", n: 3 });
    expect(game.takeErrors()).toEqual(matching(/holds the case/, /was edited where/));
  });

  test("exchanges the messages and calls that both have, and gets no-handler for the rest", async () => {
    const heard = [];
    const body = (more) => t.struct({ text: t.string(), ...more });
    const messages = { added: message(int, int), chat: message(body({ team: int }), t.enum(["ok", "muted"])) };
    const pageMessages = { chat: message(body({}), t.enum(["ok"])), removed: message(int, int) };
    const buy = (type) => [rpc(toServer, [type], { returns: type }), (n) => n * 2];
    const Ship = classWith(
      {},
      {
        buy: buy(t.fixed(0.5)),
        flash: [rpc(toClient, [t.enum(["a", "z"])]), () => {}],
        wave: [rpc(toClient, []), () => {}],
      },
    );
    const PageShip = classWith(
      {},
      {
        buy: buy(int),
        flash: [rpc(toClient, [t.enum(["a"])]), (kind) => heard.push(kind)],
        sell: [rpc(toServer, []), () => {}],
      },
    );
    const game = mixed(
      { classes: { Ship }, messages },
      { classes: { Ship: PageShip }, messages: pageMessages },
      serverVersion,
      pageVersion,
    );
    const { client, peer, see } = await game.join();
    const ship = game.world.spawn(new Ship(), { owner: peer });
    await game.settle();
    game.world.handle("chat", (chat) => (heard.push(chat) && chat.text === "hi" ? "ok" : "muted"));
    client.handle("chat", (chat) => heard.push(chat) && "ok");
    const asked = [
      client.request("chat", { text: "hi" }),
      client.request("chat", { text: "boo" }),
      see(ship).buy(4),
      peer.request("chat", { text: "yo", team: 3 }),
      client.request("removed", 1),
      see(ship).sell(),
      peer.request("added", 1),
    ].map(outcomeOf);
    client.send("removed", 1);
    ship.flash("z");
    ship.flash("a");
    ship.wave();
    await game.settle();
    expect(asked.map(({ value }) => value)).toEqual([
      "ok",
      "unknown-value",
      8,
      "ok",
      "no-handler",
      "no-handler",
      "no-handler",
    ]);
    expect(heard).toEqual(expect.arrayContaining([{ text: "hi", team: 0 }, { text: "yo" }, "a"]));
    expect(heard).toHaveLength(4);
    expect(new Set(game.takeErrors().map((error) => error.split(":")[0]))).toEqual(
      new Set(["no-handler", "unknown-value"]),
    );
  });

  test("without any messages plays on through those of the server", async () => {
    const { game, client, peer } = await start({}, {}, {}, { messages: { news: message(int, int) } });
    game.world.broadcast("news", 1);
    const outcome = outcomeOf(peer.request("news", 2));
    await game.settle();
    expect([client.status, outcome.value]).toEqual(["connected", "no-handler"]);
  });

  test("spawns with the server's initial values for what it lacks", async () => {
    const { game, world, client, PageShip, Ship } = await start(
      {
        armour: [3, bidirectional],
        at: [{ x: 0, z: 5 }, bidirectional, t.struct({ x: int, z: int })],
        name: ["", bidirectional],
      },
      { at: [{ x: 0 }, bidirectional, t.struct({ x: int })], name: ["", bidirectional], paint: [1, bidirectional] },
    );
    world.allowSpawn(Ship);
    const mine = Object.assign(new PageShip(), { at: { x: 2 }, name: "Ada", paint: 7 });
    const spawned = client.spawn(mine);
    await game.settle();
    expect({ ...world.get((await spawned).objectID) }).toEqual({ armour: 3, at: { x: 2, z: 5 }, name: "Ada" });
    expect(mine.paint).toBe(7);
    void client.despawn(mine);
    await game.settle();
    expect(client.has(mine)).toBe(false);
  });

  test("predicts, and a field that only it has is stepped once for each input", async () => {
    const x = (step) => [0, toClient, t.fixed(step), { smooth: "interpolate" }];
    const move = [
      predicted(int),
      function (input) {
        this.x += input;
        if ("steps" in this) this.steps += input;
      },
    ];
    const { game, client, ship, copy } = await start(
      { a: [0], x: x(0.1) },
      { x: x(1), steps: [0] },
      {},
      { serverMethods: { move }, pageMethods: { move }, delay: 100 },
    );
    let left = 20;
    new Motion(client).control(copy, () => (left-- > 0 ? 1 : 0));
    await game.tick(12);
    expect(copy.x).toBeGreaterThan(ship.x + 1);
    await game.settle();
    expect([ship.x, copy.x, copy.steps]).toEqual([20, 20, 20]);
  });

  test("displays what the server reckons, and has its own writes reckoned", async () => {
    const reckoned = (direction, members) => [
      Object.fromEntries(members.map((name) => [name, 0])),
      direction,
      t.struct(Object.fromEntries(members.map((name) => [name, t.fixed(0.01)]))),
      { smooth: "reckon-linear", tolerance: 0.5 },
    ];
    const fields = (...members) => ({ theirs: reckoned(toClient, members), mine: reckoned(bidirectional, members) });
    const { game, client, network, ship, copy } = await start(fields("a", "x"), fields("x", "z"), {
      mine: { a: 5, x: 0 },
    });
    const motion = new Motion(client);
    const sent = framesTo({ network }, "up");
    for (let tick = 0; tick < 90; tick++) {
      ship.theirs.x += 1;
      ship.theirs.a -= 3;
      copy.mine.x += 2;
      await game.tick();
    }
    expect(sent.length).toBeLessThan(20);
    expect(Math.abs(motion.display(copy).theirs.x - 90)).toBeLessThan(2);
    expect(Math.abs(ship.mine.x - 180)).toBeLessThan(5);
    expect([ship.mine.a, motion.display(copy).theirs.z]).toEqual([5, 0]);
  });
});

test("a page keeps its instances through a deploy that adds, removes and renames, and through its rollback", async () => {
  const bag = (more) => [[], toClient, t.array(t.struct({ n: int, ...more }))];
  const Boat = classWith({ hp: [10], bag: bag({}), sail: [1], keys: [0, toServer] });
  const Ship = classWith({
    hull: [10, toClient, { was: "hp" }],
    oars: [0],
    bag: bag({ wear: t.nullable(int) }),
    keys: [0, toServer],
  });
  const storage = memoryStorage();
  const game = mixed({ classes: { Boat } }, { classes: { Boat } }, 1, 1);
  let save = await persist(game.world, { storage });
  const { client, peer } = await game.join();
  game.world.spawn(Object.assign(new Boat(), { bag: [{ n: 1 }, { n: 2 }] }), { owner: peer });
  await game.settle();
  const boat = client.one(Boat);
  const [, second] = boat.bag;
  const hps = [];
  client.watch(boat, "hp", (hp) => hps.push(hp));
  client.watch(boat, "bag", () => hps.push("bag"));
  const deploy = async (changes, migrations) => {
    await save.close();
    const world = await game.restart(async (next) => (save = await persist(next, { storage, migrations })), changes);
    await game.settle();
    return world.get(1);
  };
  const up = (data) => delete data.get(1).fields.sail;
  boat.keys = 3;
  const ship = await deploy({ classes: { Ship }, version: 2, compatibleWith: 1, was: { Ship: "Boat" } }, { 1: up });
  expect([client.serverVersion, client.has(boat), ship.keys, hps]).toEqual([2, true, 3, []]);
  ship.hull = 4;
  ship.bag[1].n = 5;
  await game.settle();
  expect([hps, second.n]).toEqual([[4, "bag"], 5]);
  const down = (data) => Object.assign(data.get(1), { fields: { hp: 3, bag: [{ n: 1 }, { n: 6 }] } });
  await deploy({ classes: { Boat }, version: 1, was: { Boat: "Ship" } }, { 1: up, 2: down });
  expect([client.serverVersion, client.has(boat), boat.hp, second.n]).toEqual([1, true, 3, 6]);
});
