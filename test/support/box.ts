import { decorate, Synchronisable, sync, toClient } from "synchronisable";
import { framesTo, play, sizeOf } from "./game.js";

export class Lamp extends Synchronisable {
  @sync(toClient) lit = 0;
  calls = [];
  override create() {
    this.calls.push("create");
  }
  override destroy() {
    this.calls.push("destroy");
  }
}

/** A game with one player and one object, whose `value` has the type under test and whose `other` stands beside it. */
export async function boxed(type, initial) {
  class Box extends Synchronisable {
    value = initial();
    other = 0;
  }
  decorate(Box, { value: type ? sync(toClient, type) : sync(toClient), other: sync(toClient) });
  const game = play({ classes: { Box, Lamp } });
  const box = game.world.spawn(new Box());
  const alice = await game.join();
  await game.settle();
  const frames = framesTo(alice);
  /** Sends what `edit` does, and returns the bytes that it took. */
  const cost = async (edit) => {
    frames.length = 0;
    edit(box.value);
    await game.tick(3);
    return sizeOf(frames);
  };
  return { ...game, box, alice, copy: alice.see(box), cost };
}

export const range = (length, make = (i) => i) => Array.from({ length }, (_, i) => make(i));
