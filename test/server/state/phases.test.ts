import { Synchronisable, sync, t, toClient } from "synchronisable";
import { expect, test } from "vitest";
import { ending } from "../../support/actors.js";
import { range } from "../../support/box.js";
import { framesTo, play, sizeOf } from "../../support/game.js";
import { joinTampered } from "../../support/wire.js";

let made = 0;

class Library extends Synchronisable {
  @sync(toClient, t.int()) visitors = 0;
  @sync(toClient, t.array(t.string())) books = [];
  serial = ++made;
}

const classes = { Library };

test("a join that wakes a sleeper sends bystanders its edit, not its whole collection", async () => {
  const { world, join, dial, tick, settle } = play({ classes });
  const library = world.spawn(Object.assign(new Library(), { books: range(2000, (i) => `Volume ${i}`) }));
  world.sleep(library);
  const alice = await join();
  await settle();
  const frames = framesTo(alice);
  for (let i = 0; i < 5; i++) {
    library.books[i] = "Lost";
    dial();
    await tick(4);
  }
  await settle();
  expect(sizeOf(frames)).toBeLessThan(200);
});

test("a frame that turns out malformed has changed no instance, and made none", async () => {
  const game = play({ classes });
  let spoil = false;
  const down = (bytes) => (spoil && bytes[0] === 4 ? Uint8Array.of(...bytes, 99) : bytes);
  const library = game.world.spawn(new Library());
  const alice = await joinTampered(game, { down });
  const [copy, end] = [alice.see(library), ending(alice)];
  library.visitors = 7;
  game.world.spawn(new Library());
  const before = made;
  spoil = true;
  await game.tick(3);
  expect([end.code, copy.visitors, made]).toEqual(["protocol-error", 0, before]);
});

test("logging a peer shows none of the library's insides", async () => {
  const { peer } = await play({ classes }).join();
  expect(() => JSON.stringify(peer)).not.toThrow();
  expect(Object.keys(peer)).not.toContain("session");
});
