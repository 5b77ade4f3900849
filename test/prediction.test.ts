import { Motion, predicted, type Step, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { play } from "./support/game.js";

class Soldier extends Synchronisable {
  @sync(toClient, t.fixed(0.01), { smooth: "interpolate" }) x = 0;
  @sync(toClient, t.fixed(0.01), { smooth: "reckon-bezier", tolerance: 1 }) y = 0;
  onFire?: () => void;

  @predicted(t.struct({ move: t.fixed(0.1, { min: -1, max: 1 }), fire: t.boolean() }))
  step(input: { move: number; fire: boolean }, { dt, once }: Step) {
    this.x += input.move * 200 * dt;
    if (input.fire) once(() => this.onFire?.());
  }
}
const classes = { Soldier };

test("on a slow link an owner is never corrected, and what it aimed at is where the server rewinds to", async () => {
  const { world, join, tick, settle } = play({ classes, delay: 60, jitter: 30, rewindMs: 500 });
  const alice = await join();
  const motion = new Motion(alice.client);
  const soldier = world.spawn(new Soldier(), { owner: alice.peer });
  const target = world.spawn(new Soldier());
  const stop = world.on("tick", (dt) => {
    target.x += 90 * dt;
    target.y += 90 * dt;
  });
  await tick(90);
  const copy = alice.see(soldier);
  const [aimed, rewound, path] = [[], [], []];
  copy.onFire = () => aimed.push(motion.display(alice.see(target)).x);
  soldier.onFire = () => rewound.push(world.seenBy(alice.peer).display(target).x);
  const release = motion.control(copy, () => ({ move: 1, fire: path.push(copy.x) % 5 === 0 }));
  await tick(60);
  expect(Math.abs(motion.display(alice.see(target)).y - (target.y + 3))).toBeLessThan(3);
  release();
  stop();
  await settle();
  expect(path.map((x) => Math.round(x / 6.67))).toEqual(path.map((_, i) => i));
  expect(rewound.length).toBeGreaterThan(10);
  expect(rewound).toEqual(aimed.map((x) => expect.closeTo(x, 2)));
});
