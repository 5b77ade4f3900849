import { expect, test } from "vitest";
import { range } from "../../support/box.js";
import { failure } from "../../support/game.js";
import { byName, lobby, Talker } from "../../support/lobby.js";

/** A lobby whose next link comes from where `visit` says. */
function gate(options = {}) {
  const game = lobby({ limits: { loginsPerMinute: 6 }, ...options });
  const { world } = game;
  const accept = world.accept.bind(world);
  let info = {};
  world.accept = (link) => accept({ ...link, info });
  const visit = (address, forwarded?, joinOptions?) => {
    info = { address, headers: forwarded && { "x-forwarded-for": forwarded } };
    return game.join(joinOptions).catch((error) => error);
  };
  /** How many of so many brief visits are let in. */
  const churn = async (count, ...from) => {
    let admitted = 0;
    for (let i = 0; i < count; i++) {
      const { client } = await visit(...from.map((each) => (typeof each === "function" ? each(i) : each)));
      if (client) admitted++;
      client?.close();
      await game.tick(2);
    }
    return admitted;
  };
  return { ...game, visit, churn };
}

test.each([
  ["an address", ["203.0.113.7"]],
  ["an address behind a proxy", ["::ffff:10.0.0.2", "203.0.113.7"]],
  ["an address that makes up earlier hops", ["127.0.0.1", (i) => `198.51.100.${i}, 203.0.113.7:${i}, 10.1.1.1`]],
  ["an address that claims to be a proxy", ["203.0.113.7", (i) => `198.51.100.${i}`]],
  ["an IPv6 network whose zeros are left out", [(i) => (i % 2 ? `2001::b:c:d:e:${i}` : `2001:0:0:b::${i + 1}`)]],
  ["an IPv6 network", [(i) => `2001:db8:0:1::${i + 1}`]],
  ["a guest that makes up secrets", ["203.0.113.7", undefined, (i) => ({ guest: `secret of guest ${i}` })]],
])("%s that logs in again and again is refused, and others are not", async (_, from) => {
  const { churn, visit } = gate({ guests: true });
  expect(await churn(10, ...from)).toBe(6);
  expect((await visit("10.0.0.2", "203.0.113.8")).client.status).toBe("connected");
});

test("the refusal comes before authenticate, and passes with time", async () => {
  let asked = 0;
  const { churn, visit, tick } = gate({ authenticate: () => ++asked });
  await churn(8, "203.0.113.7");
  expect([await visit("203.0.113.7"), asked]).toEqual([failure("too-many-logins", "limits.loginsPerMinute"), 6]);
  await tick(300);
  expect(await churn(1, "203.0.113.7")).toBe(1);
});

test("a crowd that stays is not limited, nor are clients that cannot be told apart", async () => {
  const { churn, visit, world } = gate();
  for (let i = 0; i < 20; i++) await visit("203.0.113.7");
  expect(world.peers.size).toBe(20);
  expect([await churn(15, "203.0.113.7"), await churn(15, "127.0.0.1"), await churn(15, "10.0.0.2")]).toEqual([
    15, 15, 15,
  ]);
});

test("one identity's logins are limited wherever they come from, and resuming is not", async () => {
  const { visit, settle, log } = gate(byName);
  let alice = await visit("10.0.0.1", undefined, { auth: "alice" });
  for (let i = 0; i < 10; i++) await settle(alice.network.cut());
  for (let i = 0; i < 5; i++) alice = await visit("10.0.0.1", undefined, { auth: "alice" });
  expect(log.filter((line) => line === "resume 1").length).toBe(15);
  expect(await visit("10.0.0.2", undefined, { auth: "alice" })).toEqual(failure("too-many-logins"));
  expect(alice.client.status).toBe("connected");
});

test("joins that come at once are spread over ticks", async () => {
  const { world, dial, settle } = lobby();
  const ticks = [];
  world.on("join", () => ticks.push(world.tickNumber));
  range(40, () => dial());
  await settle();
  expect(ticks.map((tick) => tick - ticks[0]).filter((late) => late === 0).length).toBe(16);
  expect(ticks.length).toBe(40);
});

test.each([
  [{ guests: true }, ["join 1", "drop 1 link-lost", "resume 1", "join 2"]],
  [{}, ["join 1", "drop 1 link-lost", "join 2", "join 3"]],
])("with %o, a guest's secret decides whether a reload keeps its peer", async (options, events) => {
  const { join, tick, log } = lobby(options);
  const guest = "a secret of its own";
  (await join({ guest, reconnect: false })).network.cut();
  await tick(2);
  const { client } = await join({ guest });
  await join();
  expect([log, client.owned(Talker).length]).toEqual([events, 1]);
});

test("an identity counts before a guest's secret, and a short secret is an error", async () => {
  const { join, dial } = lobby({ ...byName, guests: true });
  const guest = "a secret of its own";
  const players = [await join({ guest, auth: "ada" }), await join({ guest, auth: "bob" })];
  expect(players.map(({ client }) => client.peerID)).toEqual([1, 2]);
  expect(() => dial({ guest: "1234" })).toThrow(failure("bad-option", "guest"));
});
