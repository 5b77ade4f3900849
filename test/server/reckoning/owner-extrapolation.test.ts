import { bidirectional, Motion, Synchronisable, sync, t } from "synchronisable";
import { expect, test } from "vitest";
import { play } from "../../support/game.js";

class Walker extends Synchronisable {
  @sync(bidirectional, t.fixed(0.01), { smooth: "reckon-linear", tolerance: 2 }) x = 0;
}

test.each(["reloads", "loses sight of the object for a moment"])(
  "a field stops being carried on when its owner %s, and both agree on where",
  async (event) => {
    const { world, join, tick, settle } = play({ classes: { Walker }, authenticate: String, identify: String });
    let alice = await join({ auth: "alice" });
    let hidden = false;
    const walker = world.spawn(new Walker(), { owner: alice.peer, audience: () => !hidden });
    await settle();
    new Motion(alice.client);
    for (let i = 0; i < 10; i++) {
      alice.see(walker).x += 3;
      await tick();
    }
    if (event === "reloads") {
      alice.network.offline = true;
      alice.network.cut();
      alice = await join({ auth: "alice" });
    } else {
      alice.network.stall("up");
      hidden = true;
      await tick();
      hidden = false;
      await tick();
      alice.network.unstall();
    }
    await tick(60);
    expect(walker.x).toBeGreaterThan(20);
    expect(alice.see(walker).x).toBe(walker.x);
  },
);

test("a write that validate overrides is not carried on", async () => {
  let overrides = 1;
  const validate = (next, _previous, runner) => {
    if (next !== 0 && overrides-- > 0) runner.world.override(runner);
    return next;
  };
  class Runner extends Synchronisable {
    @sync(bidirectional, t.fixed(0.01), { smooth: "reckon-linear", tolerance: 2, validate }) x = 0;
  }
  const { world, join, tick, settle } = play({ classes: { Runner } });
  const alice = await join();
  const runner = world.spawn(new Runner(), { owner: alice.peer });
  new Motion(alice.client);
  await tick(10);
  alice.see(runner).x = 30;
  await tick(4);
  expect(runner.x).toBe(30);
  await settle();
});
