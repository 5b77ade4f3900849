import { message, rpc, Synchronisable, saved, sync, t, toClient, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { failure } from "../support/game.js";
import { outcomeOf, savedGame } from "../support/saved-game.js";
import { flakyStorage } from "../support/storage.js";

class Safe extends Synchronisable {
  @sync(toClient) coins = 0;
  @saved(t.enum(["shut", "open"])) door = "shut";
  @rpc(toServer, [], { returns: t.int(), callers: "everyone" }) async pay() {
    return ++this.coins;
  }
  hinge: { angle: number } | null = { angle: 0 };
  @saved() get angle() {
    return this.hinge.angle;
  }
  set angle(angle) {
    this.hinge = { angle };
  }
}
class Pet {}

/** `ask` has the server run `effect` in a request's handler, and gives the outcome that the client sees. */
async function bank() {
  const storage = flakyStorage();
  const effects = [];
  const game = await savedGame(
    storage,
    { classes: { Safe }, messages: { run: message(undefined, t.int()) } },
    (world) =>
      world.handle("run", (_, peer) => {
        effects.shift()(safe, peer);
        return 1;
      }),
  );
  const safe = game.world.spawn(new Safe());
  const { client, peer } = await game.join();
  await game.settle();
  async function ask(effect) {
    effects.push(effect);
    const outcome = outcomeOf(client.request("run"));
    await game.tick(5);
    return outcome.value;
  }
  return Object.assign(game, { storage, safe, client, peer, ask });
}

const SLIPS = [
  ["Safe.door", (safe) => (safe.door = "ajar"), (safe) => (safe.door = "shut")],
  ["Safe.angle", (safe) => (safe.hinge = null), (safe) => (safe.angle = 0)],
  ["peer.data.pet", (_, { data }) => (data.pet = new Pet()), (_, { data }) => delete data.pet],
] as const;

test.each(SLIPS)(
  "an answer fails each time that its handler spoils %s, and others go on",
  async (label, spoil, mend) => {
    const game = await bank();
    const outcomes = [];
    for (const effect of [spoil, (safe) => safe.coins++, mend, spoil]) outcomes.push(await game.ask(effect));
    expect(outcomes).toEqual(["outcome-unknown", 1, 1, "outcome-unknown"]);
    expect(game.takeErrors()).toEqual([expect.stringContaining(label)]);
    expect((await game.crash()).get(1).coins).toBe(1);
  },
);

test("calls on an object fail for as long as it cannot be saved, and those on others do not", async () => {
  const { world, safe, client, tick, takeErrors } = await bank();
  const other = world.spawn(new Safe());
  const pay = async () => {
    await tick(30);
    const outcomes = [safe, other].map(({ objectID }) => outcomeOf(client.get(objectID).pay()));
    await tick(5);
    return outcomes.map(({ value }) => value);
  };
  safe.door = "ajar";
  expect(await pay()).toEqual(["outcome-unknown", 1]);
  safe.door = "shut";
  expect([await pay(), takeErrors().length]).toEqual([[2, 2], 1]);
});

test("what one player's data cannot save fails no answer to another", async () => {
  const { join, ask, takeErrors } = await bank();
  const other = await join();
  expect([await ask(() => (other.peer.data.pet = new Pet())), takeErrors().length]).toEqual([1, 1]);
});

test("a mode that is set to what it was already is saved", async () => {
  const { safe, tick, crash } = await bank();
  await tick(30);
  safe.setObjectMode(toClient);
  await tick(30);
  const world = await crash();
  world.setOwner(world.get(1), "everyone");
  expect(world.get(1).objectMode).toBe(toClient);
});

test.each(SLIPS)("flush rejects for as long as %s cannot be saved", async (label, spoil, mend) => {
  const { safe, peer, save, takeErrors } = await bank();
  spoil(safe, peer);
  for (let i = 0; i < 2; i++) await expect(save.flush()).rejects.toEqual(failure("not-saveable", label));
  mend(safe, peer);
  await save.flush();
  spoil(safe, peer);
  await save.close();
  await expect(save.flush()).rejects.toEqual(failure("not-saveable", label));
  expect(takeErrors()).toHaveLength(1);
});

test("an answer fails if the commit that finds the value is the last", async () => {
  const game = await bank();
  const outcome = await game.ask((safe) => {
    safe.door = "ajar";
    void game.save.close();
  });
  expect([outcome, game.takeErrors().length]).toEqual(["outcome-unknown", 1]);
});

test("a save that is closed on hearing of such a value stores all else, though a commit fails", async () => {
  const game = await bank();
  const { storage, safe, save } = game;
  const { write } = storage;
  storage.write = async () => {
    storage.write = write;
    throw Object.assign(new Error("It is away"), { code: "storage-unavailable" });
  };
  game.world.on("error", () => save.close());
  Object.assign(safe, { door: "ajar", coins: 5 });
  await game.tick(40);
  await save.close();
  expect([game.takeErrors().length, (await game.crash()).get(1).coins]).toEqual([2, 5]);
});
