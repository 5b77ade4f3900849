import { Motion, predicted, type Step, Synchronisable, sync, t, toClient } from "synchronisable";
import { play } from "./game.js";

/** At 30 Hz, a whole `move` is one unit of `x` a tick. */
export class Soldier extends Synchronisable {
  @sync(toClient, t.fixed(0.01), { smooth: "interpolate" }) x = 0;
  @sync(toClient, t.int()) hp = 100;
  /** Not synchronised, so the two sides can be made to disagree. */
  speed = 30;
  shots = 0;
  onFire?: () => unknown;

  @predicted(t.struct({ move: t.fixed(0.1, { min: -1, max: 1 }), fire: t.boolean() }))
  step(input: { move: number; fire: boolean }, { dt, once }: Step) {
    if (input.fire) {
      once(() => {
        this.shots++;
        return this.onFire?.();
      });
    }
    this.x += input.move * this.speed * dt;
  }
}

/** Alice owns `soldier` and controls `copy` by `keys`. `path` has the copy's `x` at each sample. */
export async function patrol(options = {}) {
  const game = play({ classes: { Soldier }, delay: 100, ...options });
  const alice = await game.join();
  const motion = new Motion(alice.client);
  const soldier = game.world.spawn(new Soldier(), { owner: alice.peer });
  await game.tick(60);
  const copy = alice.see(soldier);
  const keys = { move: 1, fire: false };
  const path: number[] = [];
  const stop = motion.control(copy, () => {
    path.push(copy.x);
    return keys;
  });
  /** Runs ticks, and returns the displayed `x` after each. */
  const film = async (ticks: number) => {
    const shown: number[] = [];
    while (shown.length < ticks) {
      await game.tick();
      shown.push(motion.display(copy).x);
    }
    return shown;
  };
  const rest = () => {
    stop();
    return game.settle();
  };
  return { ...game, alice, motion, soldier, copy, keys, path, stop, film, rest };
}

export const strides = (values: number[]) => values.slice(1).map((value, i) => value - values[i]);
