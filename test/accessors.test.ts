import { Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { play } from "./support/game.js";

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
