import { Motion, predicted, Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { play } from "../../support/game.js";

class Diver extends Synchronisable {
  @sync(toClient, t.int(), { smooth: "interpolate", audience: () => false }) depth = 0;

  @predicted(t.int())
  step(move: number) {
    this.depth += move;
  }
}

test("a field that the owner does not receive is displayed at its initial value again when control ends", async () => {
  const { world, join, tick, settle } = play({ classes: { Diver }, delay: 100 });
  const alice = await join();
  const diver = world.spawn(new Diver(), { owner: alice.peer });
  await settle();
  const motion = new Motion(alice.client);
  const copy = alice.see(diver);
  motion.display(copy);
  const stop = motion.control(copy, () => 1);
  await tick(10);
  expect(motion.display(copy).depth).toBeGreaterThan(0);
  stop();
  await tick(60);
  expect(motion.display(copy).depth).toBe(0);
});
