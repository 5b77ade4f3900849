import { bidirectional, decorate, grid, rpc, Synchronisable, sync, t, toClient, toServer, World } from "synchronisable";
import { Object3D, Vector3 } from "three";
import { describe, expect, test } from "vitest";
import { failure, play } from "../support/game.js";

const input = t.struct({ thrust: t.int() });

async function owned(Class, prepare = (_object) => {}) {
  const game = play({ classes: { Class } });
  const alice = await game.join();
  const object = new Class();
  prepare(object);
  game.world.spawn(object, { owner: alice.peer });
  await game.settle();
  return { ...game, alice, object, copy: alice.see(object) };
}

describe.each([
  ["shared", (value) => value],
  ["frozen", Object.freeze],
])("a %s default", (_, prepare) => {
  test("is not steered by one pilot for the ships of every room", async () => {
    const IDLE = prepare({ thrust: 0 });
    class Ship extends Synchronisable {
      @sync(toServer) input = IDLE;
    }
    const [here, there] = [await owned(Ship), await owned(Ship)];
    here.copy.input = { thrust: 1 };
    await here.settle();
    expect([here.object.input, there.object.input, IDLE]).toEqual([{ thrust: 1 }, { thrust: 0 }, { thrust: 0 }]);
  });

  test("gives way to a value that the owner can edit", async () => {
    const IDLE = prepare({ thrust: 0 });
    class Ship extends Synchronisable {
      @sync(toServer, input) input = IDLE;
    }
    const { object, copy, settle } = await owned(Ship);
    copy.input.thrust = 2;
    await settle();
    expect([object.input, IDLE]).toEqual([{ thrust: 2 }, { thrust: 0 }]);
  });

  test.each([
    ["untyped", undefined],
    ["struct", t.struct({ damage: t.int() })],
    ["nullable", t.nullable(t.struct({ damage: t.int() }))],
  ])("in a field that is %s leaves each hero its own gun", async (_, type) => {
    const GUNS = [1, 2, 3].map((damage) => prepare({ damage }));
    let next = 0;
    class Hero extends Synchronisable {
      gun = GUNS[0];
      spare = GUNS[next++ % 3];
    }
    decorate(Hero, { gun: sync(toClient, type), spare: sync(toClient, type) });
    const { world, join, settle } = play({ classes: { Hero } });
    const heroes = GUNS.map(() => world.spawn(new Hero()));
    const alice = await join();
    heroes.forEach((hero, i) => void Object.assign(hero, { gun: GUNS[i], spare: { damage: 9 } }));
    await settle();
    expect(heroes.map((hero) => alice.see(hero).gun.damage)).toEqual([1, 2, 3]);
    expect(GUNS).toEqual([{ damage: 1 }, { damage: 2 }, { damage: 3 }]);
  });

  test("deep inside a fresh value, or inside what make gives, is replaced alone", async () => {
    const BASE = prepare({ thrust: 0 });
    class Engine {
      base = BASE;
      own = { thrust: 0 };
      made = this.own;
    }
    const engine = t.struct({ base: input, own: input }, () => new Engine());
    class Ship extends Synchronisable {
      @sync(toClient, engine) main = new Engine();
      @sync(toClient, t.array(engine)) spares: Engine[] = [];
    }
    const { object, copy, settle } = await owned(Ship);
    object.spares.push(new Engine());
    for (const each of [object.main, object.spares[0]])
      Object.assign(each, { base: { thrust: 1 }, own: { thrust: 2 } });
    await settle();
    for (const each of [copy.main, copy.spares[0]])
      expect([each.base, each.made]).toEqual([{ thrust: 1 }, { thrust: 2 }]);
    expect(BASE).toEqual({ thrust: 0 });
  });
});

test("what a constructor makes afresh is edited in place on both sides", async () => {
  class Ship extends Synchronisable {
    @sync(bidirectional, t.struct({ inner: input, list: t.array(t.int()) })) state = {
      inner: { thrust: 0 },
      list: [1],
    };
    held = [this.state, this.state.inner, this.state.list];
  }
  const { object, copy, settle, join } = await owned(Ship);
  const bob = await join();
  copy.state.inner.thrust = 4;
  copy.state.list.push(2);
  await settle();
  for (const { held } of [object, bob.see(object)]) expect(held).toEqual([copy.state, { thrust: 4 }, [1, 2]]);
});

test.each(["before the spawn", "after it"])(
  "a constant that the server assigns %s is not edited by a write",
  async (when) => {
    const IDLE = { thrust: 0 };
    class Ship extends Synchronisable {
      @sync(toServer, input) input = { thrust: 0 };
    }
    const assign = (ship) => void Object.assign(ship, { input: IDLE });
    const { object, copy, settle } = await owned(Ship, when === "after it" ? undefined : assign);
    assign(object);
    copy.input.thrust = 1;
    await settle();
    expect([object.input, IDLE]).toEqual([{ thrust: 1 }, { thrust: 0 }]);
  },
);

test("a constant in a list stays the very one while a client edits its neighbours", async () => {
  const EMPTY = { thrust: 0 };
  class Rack extends Synchronisable {
    @sync(bidirectional, t.array(input)) slots = [];
  }
  const { object, copy, settle } = await owned(Rack, (rack) => rack.slots.push(EMPTY, EMPTY, EMPTY));
  copy.slots[1].thrust = 5;
  await settle();
  expect(object.slots.map((slot) => slot === EMPTY || slot.thrust)).toEqual([true, 5, true]);
});

test("a value in two fields is edited through neither", async () => {
  class Ship extends Synchronisable {
    @sync(toServer, input) input = { thrust: 0 };
    @sync(toClient, input) lastInput = { thrust: 0 };
  }
  const { object, copy, settle } = await owned(Ship);
  object.lastInput = object.input;
  await settle();
  copy.input.thrust = 1;
  await settle();
  expect([object.input, object.lastInput]).toEqual([{ thrust: 1 }, { thrust: 0 }]);
});

test("a value that a call has just put in another field is not edited by the next write of the same tick", async () => {
  class Ship extends Synchronisable {
    @sync(toServer, input) input = { thrust: 0 };
    @sync(toClient, t.array(input)) trail = [];
    @rpc(toServer) mark() {
      this.trail.push(this.input);
      this.world.spawn(Object.assign(new Ship(), { input: this.input }));
    }
  }
  const { world, object, copy, settle } = await owned(Ship);
  for (const thrust of [1, 2, 3]) {
    copy.input.thrust = thrust;
    copy.mark();
  }
  await settle();
  expect(object.trail.map(({ thrust }) => thrust)).toEqual([1, 2, 3]);
  expect([...world.all(Ship)].map(({ input }) => input.thrust)).toEqual([3, 1, 2, 3]);
});

test("a value that the game took out of a field, and brings back, is a template", async () => {
  class Ship extends Synchronisable {
    @sync(toServer, input) input = { thrust: 0 };
  }
  const { object, copy, settle } = await owned(Ship);
  const checkpoint = object.input;
  for (const value of [{ thrust: 5 }, checkpoint]) await settle(Object.assign(object, { input: value }));
  copy.input.thrust = 1;
  await settle();
  expect([object.input, checkpoint]).toEqual([{ thrust: 1 }, { thrust: 0 }]);
});

test("a new view of a constant buffer is not edited", async () => {
  const LEVELS = Uint16Array.of(1, 1, 2, 2);
  class Level extends Synchronisable {
    @sync(toClient) tiles = LEVELS.subarray(0, 2);
  }
  const { copy } = await owned(Level, (level) => Object.assign(level, { tiles: LEVELS.subarray(2) }));
  expect([[...copy.tiles], [...LEVELS]]).toEqual([
    [2, 2],
    [1, 1, 2, 2],
  ]);
});

test("a constant that a client assigns without the right to is not edited by a moving number", async () => {
  const STILL = { thrust: 0 };
  class Ship extends Synchronisable {
    @sync(toClient, input) drive = { thrust: 0 };
  }
  const { world, object, copy, tick } = await owned(Ship);
  world.on("tick", () => object.drive.thrust++);
  await tick(3);
  copy.drive = STILL;
  await tick();
  expect([copy.drive, STILL]).toEqual([object.drive, { thrust: 0 }]);
});

describe("an owner's own object in a field", () => {
  class Ship extends Synchronisable {
    @sync(toServer, input) input = { thrust: 0 };
  }

  test("takes the server's override once the game has been seen to edit it, in its next ship too", async () => {
    const keys = { thrust: 0 };
    const { world, alice, object, settle } = await owned(Ship);
    alice.client.each(Ship, (ship) => void Object.assign(ship, { input: keys }));
    world.despawn(object);
    const next = world.spawn(new Ship(), { owner: alice.peer });
    await settle();
    keys.thrust = 1;
    await settle();
    next.input.thrust = 7;
    await settle();
    expect([keys.thrust, alice.see(next).input === keys]).toEqual([7, true]);
  });

  test("is replaced until then, and an edit after that is reported", async () => {
    const keys = { thrust: 0 };
    const { object, copy, settle, takeErrors } = await owned(Ship);
    copy.input = keys;
    object.input.thrust = 7;
    await settle();
    expect([keys.thrust, copy.input.thrust, takeErrors()]).toEqual([0, 7, []]);
    keys.thrust = 1;
    await settle();
    expect(takeErrors()).toEqual([expect.stringMatching(/^replaced-value: .*Class.input/)]);
  });
});

test("a read-only property is edited in place, whatever it starts as", async () => {
  class Crate extends Synchronisable.mixin(Object3D) {
    constructor() {
      super();
      this.position.x = Math.random();
    }
    held = this.position;
  }
  decorate(Crate, { position: sync(bidirectional) });
  const { object, copy, settle } = await owned(Crate, (crate) => crate.position.set(1, 2, 3));
  expect(copy.held).toEqual(new Vector3(1, 2, 3));
  copy.position.y = 5;
  await settle();
  expect(object.held).toEqual(new Vector3(1, 5, 3));
});

test("a shared instance is replaced by one of its class, even if its constructor needs arguments", async () => {
  class Tool {
    name: string;
    constructor(name: string) {
      this.name = name.toUpperCase();
    }
  }
  class Bag extends Map {}
  const [AXE, BAG] = [new Tool("axe"), new Bag()];
  class Hero extends Synchronisable {
    @sync(toClient) held = AXE;
    @sync(toClient) bag = BAG;
  }
  const { copy } = await owned(Hero, (hero) => Object.assign(hero, { held: new Tool("saw"), bag: new Bag([[1, 2]]) }));
  expect([copy.held, copy.bag, AXE.name, BAG.size]).toStrictEqual([new Tool("saw"), new Bag([[1, 2]]), "AXE", 0]);
});

test("a make that returns a constant is reported, and the constant is left alone", async () => {
  const ZERO = { thrust: 0 };
  class Ship extends Synchronisable {
    @sync(toClient, t.array(t.struct({ thrust: t.int() }, () => ZERO))) list = [];
  }
  const { object, tick, takeErrors } = await owned(Ship);
  object.list.push({ thrust: 1 });
  await tick(2);
  expect([ZERO, takeErrors()]).toEqual([{ thrust: 0 }, [expect.stringContaining("must return a new object")]]);
});

test("a frozen object is refused, and leaves nothing behind", () => {
  class Rock extends Synchronisable {}
  const world = new World({ classes: { Rock } });
  expect(() => world.spawn(Object.freeze(new Rock()))).toThrow(failure("bad-option", "frozen"));
  expect(world.spawn(new Rock()).objectID).toBe(1);
});

test("a process makes one sample of a class, however many worlds, grids and clients list it", async () => {
  let made = 0;
  class Pawn extends Synchronisable {
    @sync(toClient) colour = made++;
    x = 0;
  }
  for (let room = 0; room < 3; room++)
    await play({ classes: { Pawn }, interest: grid({ x: "x", y: "x", cell: 1 }) }).join();
  expect(made).toBe(1);
});

describe("a client's spawn", () => {
  async function spawned(Class, prepare, options = {}) {
    const game = play({ classes: { Class }, limits: { messageBytes: 1000 } });
    game.world.allowSpawn(Class, options);
    const { client } = await game.join();
    const made = new Class();
    prepare(made);
    const outcome = client.spawn(made).catch((error) => error);
    await game.settle();
    return { made, outcome: await outcome, object: game.world.get(1) };
  }

  test("keeps the value that the player chose, though the class's sample has it too", async () => {
    const TINTS = ["green", "green"];
    let next = 0;
    class Toy extends Synchronisable {
      @sync(toClient, t.array(t.string())) tint = [TINTS[next++] ?? "blue"];
    }
    const { made, object } = await spawned(Toy, (toy) => Object.assign(toy, { tint: ["green"] }), { fields: ["tint"] });
    expect([made.tint, object.tint]).toEqual([["green"], ["green"]]);
  });

  test("may leave an initial value that is too large to send, unless the server's differs", async () => {
    let fills = [1, 1, 1];
    const mapClass = () =>
      class Chart extends Synchronisable {
        @sync(toClient) tiles = new Uint8Array(5000).fill(fills.shift());
      };
    expect((await spawned(mapClass(), () => {}, { fields: ["tiles"] })).object.tiles[4999]).toBe(1);
    fills = [1, 1, 2];
    expect((await spawned(mapClass(), () => {}, { fields: ["tiles"] })).outcome).toEqual(
      failure("refused", "Class.tiles"),
    );
  });

  test("that the server despawns in the same tick is created and then destroyed", async () => {
    const calls = [];
    class Spark extends Synchronisable {
      override create() {
        if (this.world) this.world.on("tick", () => this.world.despawn(this));
        else calls.push(`create ${this.objectID}`);
      }
      override destroy() {
        if (!this.world) calls.push("destroy");
      }
    }
    const { made, outcome } = await spawned(Spark, () => {});
    expect([calls, outcome === made]).toEqual([["create 1", "destroy"], true]);
  });

  test("gets a value of its own in place of a shared default", async () => {
    const IDLE = { thrust: 0 };
    class Toy extends Synchronisable {
      @sync(bidirectional, input) input = IDLE;
    }
    expect((await spawned(Toy, () => {})).made.input).not.toBe(IDLE);
  });

  test("that is hidden from its maker rejects", async () => {
    class Trap extends Synchronisable {}
    expect((await spawned(Trap, () => {}, { audience: () => false })).outcome).toEqual(failure("object-gone"));
  });
});
