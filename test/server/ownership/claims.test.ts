import { expect, test } from "vitest";
import { bidirectional, Motion, Refusal, rpc, Synchronisable, sync, t, toServer } from "../../../src/index.js";
import { failure, play } from "../../support/game.js";
import { LINK } from "../../support/rink.js";
import { mixed } from "../../support/versions.js";

class Crate extends Synchronisable {
  @sync(bidirectional, t.int(), { smooth: "interpolate", validate: (x) => Math.min(x, 1000) }) x = 0;
  @sync(bidirectional, t.array(t.string())) marks = [];

  @rpc(toServer) drop() {
    this.world.setOwner(this, null);
  }
}

async function yard(rule?) {
  const game = play({ classes: { Crate }, ...LINK });
  if (rule !== null) game.world.allowClaim(Crate, rule);
  const crate = game.world.spawn(new Crate());
  const [ada, bob] = [await game.join(), await game.join()];
  return { ...game, crate, ada, bob };
}

test("a claim makes its client the owner at once, and a drag never jumps back", async () => {
  const { crate, ada, tick, settle } = await yard();
  const mine = ada.see(crate);
  const motion = new Motion(ada.client);
  const owners = [];
  ada.client.watch(mine, "isOwner", (isOwner) => owners.push(isOwner));
  const claim = ada.client.claim(mine);
  expect([mine.isOwner, mine.ownerID, owners]).toEqual([true, ada.peer.id, [true]]);
  let firstWriteAt = 0;
  for (let i = 1; i <= 20; i++) {
    mine.x += 5;
    mine.marks.push(`${i}`);
    await tick();
    expect([mine.x, motion.display(mine).x, mine.marks.length]).toEqual([5 * i, 5 * i, i]);
    firstWriteAt ||= crate.x && i;
  }
  await claim;
  await settle();
  expect([crate.x, crate.marks.length, crate.owner, owners]).toEqual([100, 20, ada.peer, [true]]);
  // Within one way, and not a round trip more.
  expect(firstWriteAt).toBeLessThanOrEqual(6);
});

test("two players claim one crate: both have it at once, one keeps it, and the other is put right", async () => {
  const { crate, ada, bob, tick, settle } = await yard();
  const claims = [ada, bob].map(({ client, see }, i) => {
    const claim = client.claim(see(crate));
    see(crate).x = 10 + i;
    return claim.then(
      () => "kept",
      ({ code }) => code,
    );
  });
  await tick();
  expect([ada, bob].map(({ see }) => [see(crate).isOwner, see(crate).x])).toEqual([
    [true, 10],
    [true, 11],
  ]);
  await settle();
  const outcomes = await Promise.all(claims);
  expect([...outcomes].sort()).toEqual(["kept", "refused"]);
  expect(crate.x).toBe(10 + outcomes.indexOf("kept"));
});

test("a flick that is over before the answer counts, and so does grabbing again at once", async () => {
  const { crate, ada, tick, settle } = await yard();
  const mine = ada.see(crate);
  for (let flick = 1; flick <= 6; flick++) {
    ada.client.claim(mine);
    mine.x = flick;
    mine.marks.push("flick");
    mine.drop();
    await tick(flick);
    expect(mine.x).toBe(flick);
  }
  await settle();
  expect([crate.x, crate.marks.length, crate.owner]).toEqual([6, 6, null]);
});

test("writes before the answer are validated", async () => {
  const { crate, ada, settle } = await yard();
  ada.client.claim(ada.see(crate));
  ada.see(crate).x = 5000;
  await settle();
  expect(crate.x).toBe(1000);
});

test.each([
  [null, "has not called allowClaim"],
  [() => false, "cannot be claimed now"],
  [
    () => {
      throw new Refusal("Too heavy");
    },
    "Too heavy",
  ],
])("a refusal undoes the writes: %#", async (rule, text) => {
  const { crate, ada, settle } = await yard(rule);
  const claim = ada.client.claim(ada.see(crate));
  ada.see(crate).x = 7;
  ada.see(crate).marks.push("mine");
  await settle();
  await expect(claim).rejects.toEqual(failure("refused", text));
  expect([crate.x, ada.see(crate).x, ada.see(crate).marks, ada.see(crate).isOwner]).toEqual([0, 0, [], false]);
});

test("a rule may let a player take what another holds, whose later writes are dropped", async () => {
  const { crate, ada, bob, settle } = await yard(() => true);
  ada.client.claim(ada.see(crate));
  await settle();
  bob.client.claim(bob.see(crate));
  bob.see(crate).x = 2;
  ada.network.stall("up");
  ada.see(crate).x = 1;
  await settle();
  ada.network.unstall();
  await settle();
  expect([crate.x, crate.owner]).toEqual([2, bob.peer]);
});

test("a hidden object cannot be claimed, and a claim outlasts a cut", async () => {
  const { world, crate, ada, bob, settle } = await yard();
  world.setAudience(crate, (peer) => peer === bob.peer);
  const claims = [ada, bob].map(({ client, see }) => client.claim(see(crate)));
  bob.see(crate).x = 3;
  bob.network.cut();
  await settle();
  await expect(claims[0]).rejects.toEqual(failure("object-gone"));
  await claims[1];
  expect(crate.x).toBe(3);
});

test("closing rejects a claim", async () => {
  const { crate, ada } = await yard();
  const claim = ada.client.claim(ada.see(crate));
  ada.client.close();
  await expect(claim).rejects.toEqual(failure("closed"));
});

test("a page of another version sends its writes once the claim is granted", async () => {
  class Added extends Synchronisable {
    @sync(bidirectional) x = 0;
  }
  const game = mixed({ classes: { Added, Crate }, ...LINK }, { classes: { Crate } });
  game.world.allowClaim(Crate);
  const crate = game.world.spawn(new Crate());
  const { client, see } = await game.join();
  client.claim(see(crate));
  see(crate).x = 4;
  await game.settle();
  expect(crate.x).toBe(4);
});
