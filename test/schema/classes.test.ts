import { bidirectional, decorate, Synchronisable, sync, t, toClient, World } from "synchronisable";
import { Vector3 } from "three";
import { describe, expect, test } from "vitest";
import { Actor, classes, duo } from "../support/actors.js";
import { failure, framesTo, play } from "../support/game.js";

describe("change detection", () => {
  test("fields stay plain properties on both sides", async () => {
    const { actor, mine } = await duo();
    for (const side of [actor, mine]) {
      expect(Object.getOwnPropertyDescriptors(side)).toMatchObject(
        Object.getOwnPropertyDescriptors({ ...new Actor() }),
      );
      // A proxy cannot be cloned.
      expect(structuredClone([side.bag, side.spot])).toEqual([[], { x: 0, y: 0 }]);
    }
  });

  test("changes that are undone between two sends, and equal replacements, send nothing", async () => {
    const { world, actor, bob, tick, settle } = await duo({ sendRate: 10 });
    while (world.tickNumber % 3 !== 0) await tick();
    const frames = framesTo(bob);
    actor.hp++;
    actor.bag.push(1);
    await tick();
    Object.assign(actor, { hp: 100, bag: [], spot: { x: 0, y: 0 } });
    await settle();
    expect(frames).toEqual([]);
  });

  test("aliases, foreign objects and getters replicate, and receivers keep their instances", async () => {
    class Body extends Synchronisable {
      @sync() position = new Vector3();
      @sync() get height() {
        return this.position.y + this.lift;
      }
      lift = 0;
    }
    const { actor, theirs, settle } = await duo({ classes: { Body } });
    const [alias, received] = [actor.position, theirs.position];
    alias.set(1, 2, 3);
    actor.lift++;
    await settle();
    expect([received, theirs.height]).toEqual([new Vector3(1, 2, 3), 3]);
    actor.position = new Vector3(4, 5, 6);
    await settle();
    expect(received).toEqual(new Vector3(4, 5, 6));
  });

  test("a setter runs on the receiver for each change", async () => {
    class Lamp extends Synchronisable {
      levels = [0];
      @sync(bidirectional) get level() {
        return this.levels.at(-1);
      }
      set level(level) {
        this.levels.push(level);
      }
    }
    const { actor, mine, theirs, settle } = await duo({ classes: { Lamp } });
    for (const side of [mine, actor]) {
      side.level++;
      await settle();
    }
    for (const side of [actor, mine, theirs]) expect(side.levels).toEqual([0, 1, 2]);
  });
});

describe("inheritance", () => {
  class Boss extends Actor {
    @sync() rage = 0;
    @sync(toClient, t.fixed(10)) override hp = 1000;
  }

  test("a subclass adds and redeclares fields, and its parent is unaffected", async () => {
    const { world, actor, bob, theirs, settle } = await duo({ classes: { Actor, Boss } });
    const boss = world.spawn(Object.assign(new Boss(), { rage: 1, hp: 123, x: 4 }));
    actor.hp = 123;
    await settle();
    expect(bob.see(boss)).toMatchObject({ rage: 1, hp: 120, x: 4 });
    expect(theirs.hp).toBe(123);
    for (const side of [world, bob.client]) {
      expect([Actor, Boss].map((Class) => [...side.all(Class)].length)).toEqual([2, 1]);
    }
  });

  test("an unlisted subclass travels as its nearest listed ancestor, unless it adds fields", async () => {
    class Minion extends Actor {
      override hp = 5;
    }
    const { world, bob, settle } = await duo();
    const minion = world.spawn(new Minion());
    await settle();
    expect([bob.see(minion).constructor, bob.see(minion).hp]).toEqual([Actor, 5]);
    expect([...world.all(Minion)]).toEqual([minion]);
    expect(() => world.spawn(new Boss())).toThrow(failure("unlisted-class", "Boss"));
  });

  test("each side may list its own subclass, with initial values of its own", async () => {
    class Brain extends Actor {
      plan = "ambush";
      override x = 3;
    }
    class View extends Actor {
      override hp = 1;
    }
    const { world, join, settle } = play({ classes: { Actor: Brain } });
    const { see } = await join({ classes: { Actor: View } });
    const brain = world.spawn(new Brain());
    brain.friend = brain;
    await settle();
    expect(see(brain).friend).toBeInstanceOf(View);
    expect(see(brain)).toMatchObject({ hp: 100, x: 3 });
    expect(see(brain)).not.toHaveProperty("plan");
  });

  test("the mixin keeps its base's constructor, statics and destroy()", async () => {
    class Sprite {
      static layer = 2;
      destroyed = false;
      constructor(public texture = "none") {}
      destroy() {
        this.destroyed = true;
      }
    }
    class Hero extends Synchronisable.mixin(Sprite) {
      @sync() hp = 1;
    }
    const { world, actor, theirs, settle } = await duo({ classes: { Hero } });
    actor.hp++;
    await settle();
    world.despawn(actor);
    await settle();
    expect(theirs).toBeInstanceOf(Sprite);
    expect(theirs).toMatchObject({ hp: 2, destroyed: true });
    expect([new Hero("elf").texture, Hero.layer]).toEqual(["elf", 2]);
  });
});

describe("declaring", () => {
  test("decorate() plays with decorator syntax", async () => {
    class Coin extends Synchronisable {
      @sync(bidirectional, t.int()) worth = 0;
    }
    class Plain extends Synchronisable {
      worth = 0;
    }
    decorate(Plain, { worth: sync(bidirectional, t.int()) });
    const { world, join, settle } = play({ classes: { Coin } });
    const { peer, see } = await join({ classes: { Coin: Plain } });
    const coin = world.spawn(Object.assign(new Coin(), { worth: 4 }), { owner: peer });
    await settle();
    see(coin).worth++;
    await settle();
    expect(coin.worth).toBe(5);
  });

  class Needy extends Actor {
    constructor(config) {
      super();
      this.hp = config.hp;
    }
  }
  class Shadow extends Actor {
    override owner = null;
  }
  test.each([
    ["a constructor that needs arguments", { Needy }, failure("constructor-failed", "Needy")],
    ["a member that hides a built-in one", { Shadow }, failure("reserved-name", "Shadow.owner")],
    ["a class without the base", { Vector3 }, failure("bad-option", "Vector3")],
    ["one class under two names", { ...classes, Twin: Actor }, failure("bad-option", "Twin")],
  ])("registration names %s", (_, classes, error) => {
    expect(() => new World({ classes })).toThrow(error);
  });

  test("a misspelt option is an error, as it could give a secret away", () => {
    expect(() => sync(toClient, { audiance: "owner" })).toThrow(failure("bad-option", "audiance"));
    expect(() => new World({ classes }).spawn(new Actor(), { audiance: "owner" })).toThrow(failure("bad-option"));
  });
});
