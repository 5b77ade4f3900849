import { bidirectional, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { play } from "../support/game.js";

class Gauge extends Synchronisable {
  stored = { level: 1, marks: [1] };
  heard = [];
  @sync(toClient, t.int()) get level() {
    return this.stored.level;
  }
  set level(level) {
    this.heard.push(level);
    this.stored.level = level;
  }
  @sync(toClient, t.array(t.int())) get marks() {
    return [...this.stored.marks];
  }
  set marks(marks) {
    this.stored.marks = [...marks];
  }
  secret = 0;
  @sync(toClient) get alarmed() {
    return this.secret > 5;
  }
  @sync(toClient, t.int()) size = 1;
}

class FineGauge extends Gauge {
  @sync(toClient, t.fixed(0.1)) override size = 2;
}

async function start() {
  const game = play({ classes: { Gauge, FineGauge } });
  const [gauge, fine] = [game.world.spawn(new Gauge()), game.world.spawn(new FineGauge())];
  const alice = await game.join();
  return { ...game, gauge, fine, alice, copy: alice.see(gauge) };
}

test("a setter runs once for each change, even where its getter hands out copies", async () => {
  const { gauge, copy, settle } = await start();
  copy.heard.length = 0;
  for (const level of [2, 2, 3]) {
    gauge.stored.level = level;
    gauge.stored.marks.push(level);
    await settle();
  }
  expect([copy.heard, copy.stored]).toEqual([[2, 3], { level: 3, marks: [1, 2, 2, 3] }]);
});

test("a getter without a setter gives clients the server's result", async () => {
  const { gauge, copy, settle } = await start();
  gauge.secret = 9;
  await settle();
  expect([copy.alarmed, copy.secret]).toEqual([true, 0]);
});

test("a redeclared field has its new type in the subclass only", async () => {
  const { gauge, fine, alice, copy, settle } = await start();
  gauge.size = fine.size = 3.26;
  await settle();
  expect([copy.size, alice.see(fine).size]).toEqual([3, 3.3]);
});

class Hero extends Synchronisable {
  stored = { hp: 100, maxHp: 100 };
  @sync(bidirectional, t.int()) get hp() {
    return this.stored.hp;
  }
  set hp(hp) {
    this.stored.hp = Math.min(hp, this.maxHp);
  }
  @sync(bidirectional, t.int()) get maxHp() {
    return this.stored.maxHp;
  }
  set maxHp(maxHp) {
    this.stored.maxHp = maxHp;
  }
}

test.each(["server", "owner"])(
  "a setter that clamps to another field gets both of the %s's new values",
  async (side) => {
    const { world, join, settle } = play({ classes: { Hero } });
    const [alice, bob] = [await join(), await join()];
    const hero = world.spawn(new Hero(), { owner: alice.peer });
    await settle();
    const heard = [];
    bob.client.watch(bob.see(hero), "hp", (hp) => heard.push(hp));
    Object.assign(side === "owner" ? alice.see(hero) : hero, { maxHp: 160, hp: 160 });
    await settle();
    const everyone = [hero, ...[alice, bob, await join()].map((player) => player.see(hero))];
    expect([heard, everyone.map(({ hp }) => hp)]).toEqual([[160], [160, 160, 160, 160]]);
  },
);

test("a setter that will not keep the server's value is reported as that, unlike one that converts it", async () => {
  class Dial extends Synchronisable {
    stored = { radians: 0, level: 0 };
    @sync(toClient) get degrees() {
      return (this.stored.radians * 180) / Math.PI;
    }
    set degrees(degrees) {
      this.stored.radians = (degrees * Math.PI) / 180;
    }
    @sync(toClient) get level() {
      return this.stored.level;
    }
    set level(level) {
      this.stored.level = Math.min(level, 5);
    }
  }
  const { world, join, tick, takeErrors } = play({ classes: { Dial } });
  const dial = world.spawn(new Dial());
  await join();
  world.on("tick", () => Object.assign(dial.stored, { radians: world.tickNumber / 7, level: 9 }));
  await tick(100);
  expect(takeErrors()).toEqual([expect.stringMatching(/^value-not-kept: Dial.level/)]);
});
