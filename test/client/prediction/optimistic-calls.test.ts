import { expect, test } from "vitest";
import {
  bidirectional,
  Motion,
  predicted,
  Refusal,
  rpc,
  Synchronisable,
  sync,
  t,
  toClient,
  toServer,
} from "../../../src/index.js";
import { memoryStorage, persist } from "../../../src/storage/index.js";
import { play } from "../../support/game.js";
import { LINK } from "../../support/rink.js";

const stack = t.struct({ kind: t.string(), count: t.int() });
const anyone = { predict: true, callers: "everyone" } as const;

class Chest extends Synchronisable {
  @sync(toClient, t.array(stack)) items = [];
  @sync(toClient, t.int()) moves = 0;
  @sync(toClient, t.int()) dust = 0;
  @sync(bidirectional, t.int()) label = 0;
  locked = false;
  clinks = 0;

  @rpc(toServer, [t.ref(() => Chest)], anyone) give(to) {
    if (this.locked || !to || this.items.length === 0) throw new Refusal("No");
    to.items.push(this.items.pop());
    this.moves++;
    this.clink();
  }

  @rpc(toServer, [], { ...anyone, returns: t.int() }) async eat() {
    return --this.items[0].count;
  }

  @rpc(toServer, [], { predict: true }) relabel() {
    this.label++;
    this.moves++;
  }

  @rpc(toServer, [], anyone) careless(peer) {
    this.moves = peer.id;
  }

  @rpc(toClient) clink() {
    this.clinks++;
  }
}

async function chests(options = {}, prepare = async (_world) => {}) {
  const game = play({ classes: { Chest }, ...LINK, ...options });
  const { world } = game;
  await prepare(world);
  const items = [
    { kind: "apple", count: 5 },
    { kind: "sword", count: 1 },
  ];
  const from = world.spawn(Object.assign(new Chest(), { items }));
  const to = world.spawn(new Chest());
  world.on("tick", () => world.tickNumber < 400 && from.dust++);
  const ada = await game.join();
  await game.tick(30);
  const kinds = (player = ada) =>
    [from, to].map((chest) =>
      player
        .see(chest)
        .items.map(({ kind }) => kind)
        .join(),
    );
  return { ...game, ada, from, to, kinds };
}

test.each([{}, { sendRate: 5 }, { limits: { bytesPerSecond: 120 } }])(
  "a move is shown at once, and applied once in every frame: %o",
  async (options) => {
    const { world, ada, from, to, kinds, tick, settle } = await chests(options);
    world.sleep(to);
    const events = [];
    const [mine, other] = [ada.see(from), ada.see(to)];
    const sword = mine.items[1];
    for (const [name, chest] of Object.entries({ mine, other })) {
      const log = (event) => (item) => events.push(`${name} ${event} ${item.kind}`);
      ada.client.watchItems(chest, "items", { add: log("add"), remove: log("remove"), change: log("change") });
    }
    ada.client.watch(mine, "moves", (moves) => events.push(`moves ${moves}`));
    events.length = 0;
    const seen = new Set();
    ada.client.on("update", () => seen.add(`${kinds()} ${mine.moves} ${other.items[0] === sword}`));
    mine.give(other);
    expect(events.sort()).toEqual(["mine remove sword", "moves 1", "other add sword"]);
    await tick(40);
    await settle();
    expect([...seen, events.length, mine.clinks]).toEqual(["apple,sword 1 true", 3, 1]);
  },
);

test("a refused move is undone, and the calls after it stand", async () => {
  const { ada, from, to, kinds, tick, settle } = await chests();
  from.locked = true;
  const refused = ada.see(from).give(ada.see(to));
  ada.see(from).eat();
  expect([...kinds(), ada.see(from).items[0].count]).toEqual(["apple", "sword", 4]);
  await tick(10);
  await expect(refused).rejects.toMatchObject({ code: "refused" });
  expect([...kinds(), ada.see(from).items[0].count]).toEqual(["apple,sword", "", 4]);
  await settle();
});

test("two players take the last item: both see it, and one is put right", async () => {
  const { world, ada, from, to, join, tick, settle } = await chests();
  from.items.pop();
  const bag = world.spawn(new Chest());
  const bob = await join();
  await tick(10);
  ada.see(from).give(ada.see(to));
  bob.see(from).give(bob.see(bag));
  expect([ada.see(to).items.length, bob.see(bag).items.length]).toEqual([1, 1]);
  await settle();
  expect(to.items.length + bag.items.length).toBe(1);
});

test("a call is not applied twice while its answer waits for storage", async () => {
  const { ada, from, tick } = await chests(
    {},
    async (world) => void (await persist(world, { storage: memoryStorage(), key: "main" })),
  );
  const counts = new Set();
  ada.client.on("update", () => counts.add(ada.see(from).items[0].count));
  const answer = ada.see(from).eat();
  await tick(30);
  expect([await answer, ...counts]).toEqual([4, 4]);
});

test("an argument that leaves and comes back meanwhile takes the call once", async () => {
  const { world, ada, from, to, kinds, tick, settle } = await chests();
  ada.network.stall("up");
  ada.see(from).give(ada.see(to));
  world.setAudience(to, "owner");
  await tick(5);
  world.setAudience(to, "everyone");
  await tick(15);
  expect(kinds()).toEqual(["apple", "sword"]);
  ada.network.unstall();
  await settle();
});

test("it lasts through a cut", async () => {
  const { ada, from, to, kinds, tick, settle } = await chests();
  ada.see(from).give(ada.see(to));
  ada.network.cut();
  for (let i = 0; i < 40; i++) {
    await tick();
    expect(kinds()).toEqual(["apple", "sword"]);
  }
  await settle();
  expect(from.moves).toBe(1);
});

test("the display shows it at once, and never goes back", async () => {
  const { ada, from, to, tick } = await chests();
  const motion = new Motion(ada.client);
  await tick(10);
  ada.see(from).give(ada.see(to));
  for (let i = 0; i < 20; i++) {
    expect(motion.display(ada.see(to)).items.length).toBe(1);
    await tick();
  }
});

test("a field that the caller writes is left to the server, and only an owner's call is run ahead", async () => {
  const { world, ada, from, to, tick, settle } = await chests();
  world.setOwner(from, ada.peer);
  await tick(10);
  ada.see(from).relabel();
  ada.see(to).relabel();
  expect([ada.see(from).label, ada.see(from).moves, ada.see(to).moves]).toEqual([0, 1, 0]);
  await settle();
  expect(from.label).toBe(1);
});

test("a call on a predicted object goes under its prediction", async () => {
  class Runner extends Synchronisable {
    @sync(toClient, t.int()) x = 0;
    @sync(toClient, t.int()) boots = 0;
    @predicted(t.int()) run(by) {
      this.x += by;
    }
    @rpc(toServer, [], { predict: true }) buy() {
      this.boots++;
    }
  }
  const { world, join, tick, settle } = play({ classes: { Runner }, ...LINK });
  const { client, peer, see } = await join();
  const runner = world.spawn(new Runner(), { owner: peer });
  await tick(10);
  new Motion(client).control(see(runner), () => 1);
  await tick(10);
  const { x } = see(runner);
  see(runner).buy();
  for (let i = 0; i < 12; i++) {
    expect(see(runner)).toMatchObject({ x: x + i, boots: 1 });
    await tick();
  }
  await settle();
});

test("a method that needs the server is reported once, and still runs there", async () => {
  const { ada, from, settle, takeErrors } = await chests();
  ada.see(from).careless();
  await settle();
  expect([from.moves, ...takeErrors()]).toEqual([
    ada.peer.id,
    expect.stringMatching(/^callback-failed: Chest.careless\(\), which has predict/),
  ]);
});
