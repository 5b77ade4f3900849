import { message, Refusal, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { expect, test } from "vitest";
import { failure, play } from "../../support/game.js";

class Ship extends Synchronisable {
  @sync(toClient) gold = 5;
  blasts: number[] = [];

  @rpc(toServer, [t.int()], { returns: t.int() })
  async buy(price: number) {
    if (price > this.gold) throw new Refusal("poor");
    this.gold -= price;
    return this.gold;
  }

  @rpc(toClient, [t.number()])
  explode(size: number) {
    this.blasts.push(size);
  }
}
const classes = { Ship };
const messages = { chat: message(t.string({ max: 200 })), age: message(t.string(), t.int()) };

test("messages, requests and calls arrive once each across a cut", async () => {
  const { world, join, settle, tick } = play({ classes, messages, delay: 50 });
  const alice = await join();
  const ship = world.spawn(new Ship(), { owner: alice.peer });
  const heard = [];
  world.handle("age", (name) => name.length);
  alice.client.handle("chat", (text) => heard.push(text));
  await settle();
  const copy = alice.see(ship);
  const answers = Promise.allSettled([alice.client.request("age", "Toto"), copy.buy(3), copy.buy(3)]);
  world.broadcast("chat", "one");
  await tick(3);
  alice.network.cut();
  alice.peer.send("chat", "two");
  ship.explode(4);
  world.despawn(ship);
  await settle();
  expect(await answers).toMatchObject([{ value: 4 }, { value: 2 }, { reason: failure("refused", "poor") }]);
  expect(heard).toEqual(["one", "two"]);
  expect(copy.blasts).toEqual([4]);
});
