import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { Chest, camp } from "../../support/camp.js";
import { failure } from "../../support/game.js";

const owner = { identity: "ada" };

test("an identity's object outlasts a logout, and is whole again at the next login", async () => {
  const { chest, join, settle, world } = camp();
  const house = chest({ code: 7 }, { owner });
  const diary = chest({}, { owner, audience: "owner" });
  const bob = await join({ auth: "bob" });
  let ownedAtJoin = 0;
  world.on("join", (peer) => (ownedAtJoin = world.ownedBy(peer).length));
  for (const sign of ["first", "second"]) {
    expect([house.owner, world.identityOf(house), bob.see(house).ownerID]).toEqual([null, "ada", null]);
    const ada = await join({ auth: "ada" });
    expect([ownedAtJoin, ada.peer.identity, ada.see(house), !!ada.see(diary)]).toMatchObject([
      2,
      "ada",
      { isOwner: true, code: 7 },
      true,
    ]);
    ada.see(house).sign = sign;
    const answer = ada.see(house).open();
    await settle();
    expect([await answer, bob.see(house).sign, bob.see(house).code, bob.see(diary)]).toEqual([7, sign, 0, undefined]);
    ada.client.close();
    await settle();
  }
  expect(world.ownedBy(owner, Chest)).toEqual([house, diary]);
});

test("it needs a view and waits for a budget, unlike a peer's own", async () => {
  const { chest, dial, tick, settle } = camp({ limits: { bytesPerSecond: 1000 } });
  const far = chest({ x: 900 }, { owner });
  range(300, () => chest({}, { owner }));
  const { client, see } = dial({ auth: "ada" });
  await tick(10);
  expect(client.all(Chest).size).toBeLessThan(100);
  await settle();
  expect([client.all(Chest).size, see(far)]).toEqual([300, undefined]);
});

test("a peer's own object becomes its identity's without losing a write, and can be given away", async () => {
  const { chest, join, settle, world } = camp({ delay: 100 });
  const [ada, bob] = [await join({ auth: "ada" }), await join({ auth: "bob" })];
  const wall = chest({}, { owner: ada.peer });
  await settle();
  ada.see(wall).sign = "mine";
  ada.client.flush();
  world.setOwner(wall, owner);
  await settle();
  ada.client.close();
  await settle();
  expect([world.has(wall), wall.sign]).toEqual([true, "mine"]);
  world.setOwner(wall, bob.peer);
  await join({ auth: "ada" });
  expect([wall.owner, world.identityOf(wall), world.ownedBy(owner)]).toEqual([bob.peer, null, []]);
});

test.each([{ identity: undefined }, { identity: "" }, { identity: {} }, { name: "ada" }, "ada"])(
  "%o is no owner",
  (bad) => {
    const { chest, world } = camp();
    expect(() => chest({}, { owner: bad })).toThrow(failure("bad-option", /owner/i));
    expect(world.all(Chest).size).toBe(0);
  },
);
