import { Motion, type MotionOptions } from "synchronisable";
import type { SimulateOptions } from "synchronisable/testing";
import { play } from "./game.js";

/** 150 ms of round trip on average, and 30 ms of jitter. */
export const SLOW = { delay: 60, jitter: 30 };

/** A running world, and one player with a `Motion` whose clocks have settled. */
export async function watchGame(options: SimulateOptions, motionOptions?: MotionOptions) {
  const game = play({ ...SLOW, ...options });
  const alice = await game.join();
  const motion = new Motion(alice.client, motionOptions);
  game.world.start();
  /** Lets time pass, and calls `draw` every 10 ms. */
  const run = async (ms: number, draw?: () => unknown) => {
    for (let passed = 0; passed < ms; passed += 10) {
      game.clock.advance(10);
      await null;
      draw?.();
    }
  };
  await run(2000);
  return { ...game, alice, motion, run, shown: (object) => motion.display(alice.see(object)) };
}

export const stepsOf = (values: number[]) => values.slice(1).map((value, i) => value - values[i]);
