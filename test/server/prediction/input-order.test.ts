import { Motion, predicted, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { play } from "../../support/game.js";

class Walker extends Synchronisable {
  @sync(toClient, t.int()) x = 0;

  @predicted(t.int())
  step(move: number) {
    this.x += move;
  }

  @rpc(toServer, [], { returns: t.int() })
  async where() {
    return this.x;
  }
}

test("a call runs after the inputs that were made before it, however they bunch up", async () => {
  const { world, join, tick, settle } = play({ classes: { Walker }, delay: 40, jitter: 120 });
  const alice = await join();
  const walker = world.spawn(new Walker(), { owner: alice.peer });
  await tick(60);
  const copy = alice.see(walker);
  const stop = new Motion(alice.client).control(copy, () => 1);
  const [predictedAt, answers] = [[], []];
  for (let i = 0; i < 20; i++) {
    await tick(7);
    predictedAt.push(copy.x);
    answers.push(copy.where());
  }
  stop();
  await settle();
  expect(predictedAt.at(-1)).toBeGreaterThan(100);
  expect(await Promise.all(answers)).toEqual(predictedAt);
});
