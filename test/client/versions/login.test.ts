import { Client, type LinkHandlers, message, predicted, rpc, t, toClient, toServer, World } from "synchronisable";
import { checkDeploy, describeGame, simulate, VirtualClock } from "synchronisable/testing";
import { describe, expect, test } from "vitest";
import { failure } from "../../support/game.js";
import { classWith, DIRECTIONS, mixed } from "../../support/versions.js";
import { bytesOf } from "../../support/wire.js";

const Old = classWith({ x: [0] });
const New = classWith({ x: [0], y: [0] });

function refusalsOf(world) {
  const refusals = [];
  world.on("refuse", ({ code, message }, { version }) => refusals.push({ code, message, version }));
  return refusals;
}

test.each([
  [{}, {}, "schema-mismatch"],
  [{ version: 2, compatibleWith: 1 }, { version: 2, compatibleWith: 1 }, "schema-mismatch"],
  [{}, { version: 2, compatibleWith: 1 }, "schema-mismatch"],
  [{ version: 2 }, { version: 1, compatibleWith: 1 }, "outdated"],
  [{ version: 5, compatibleWith: 3 }, { version: 2, compatibleWith: 0 }, "outdated"],
  [{ version: 3, compatibleWith: 0 }, { version: 5, compatibleWith: 4 }, "outdated"],
])("a server of %j turns away a page of %j that differs, and hears of it", async (server, page, code) => {
  const { world, dial, tick } = simulate({ classes: { Ship: New }, ...server });
  const refusals = refusalsOf(world);
  const { client } = dial({ classes: { Ship: Old }, ...page });
  await tick(5);
  await expect(client.ready).rejects.toThrow(failure(code));
  expect(refusals).toMatchObject([{ code, version: page.version }]);
  expect([client.serverVersion, world.peers.size]).toEqual([server.version, 0]);
});

test("a version that is too old is refused even if nothing differs, and one that is not is known on both sides", async () => {
  const { join } = simulate({ classes: { Old }, version: 5, compatibleWith: 4 });
  await expect(join({ version: 3 })).rejects.toThrow(failure("outdated", "plays only with 4"));
  const { client, peer } = await join({ version: 4 });
  expect([client.serverVersion, peer.version]).toEqual([5, 4]);
});

test("versions that make no sense are refused", () => {
  for (const options of [{ version: "1.2" }, { compatibleWith: 1 }, { version: 1, compatibleWith: 2 }]) {
    expect(() => new World(options)).toThrow(failure("bad-option"));
    expect(() => new Client({ ...options, dial() {} })).toThrow(failure("bad-option"));
  }
});

test("a login that authenticate refuses is not sent the description", async () => {
  const game = mixed({ classes: { Ship: New }, authenticate: () => false }, { classes: { Ship: Old } });
  const refusals = refusalsOf(game.world);
  const { client } = game.dial({ classes: { Ship: Old }, version: 1 });
  await game.tick(5);
  expect([client.status, client.serverVersion, refusals[0].code]).toEqual(["closed", undefined, "login-refused"]);
});

const stepping = (input) => classWith({}, { move: [predicted(input), () => {}] });
const calling = (...declaration) => classWith({}, { buy: [rpc(...declaration), () => {}] });
const alike = (count) => t.union(Array.from({ length: count }, () => t.struct({ n: t.int() }, () => new (class {})())));
const reckoned = (tolerance) => classWith({ x: [0, toClient, t.fixed(0.1), { smooth: "reckon-linear", tolerance }] });

describe.each(DIRECTIONS)("%s", (_, serverVersion, pageVersion) => {
  test.each([
    [
      "kind of type",
      classWith({ x: ["", toClient, t.string()] }),
      classWith({ x: [0, toClient, t.int()] }),
      "Ship.x: server has string, client has int",
    ],
    [
      "kind of initial value",
      classWith({ x: [""] }),
      classWith({ x: [0] }),
      "Ship.x: server has any string, client has any number",
    ],
    [
      "untyped kind",
      classWith({ x: [""] }),
      classWith({ x: [0, toClient, t.int()] }),
      "Ship.x: server has any, client has int",
    ],
    [
      "kind of item",
      classWith({ x: [[], toClient, t.array(t.int())] }),
      classWith({ x: [[], toClient, t.array(t.boolean())] }),
      "array<int>, client has array<boolean>",
    ],
    [
      "direction",
      classWith({ x: [0, toServer, t.int()] }),
      classWith({ x: [0, toClient, t.int()] }),
      "server has toServer int, client has int",
    ],
    ["signature", calling(toServer, [t.int()]), calling(toServer, []), /Ship.buy\(\): server has toServer ?\(int\)/],
    ["result", calling(toServer, [], { returns: t.int() }), calling(toServer, []), "=> int"],
    ["input", stepping(t.int()), stepping(t.fixed(0.1)), "Ship: server has the input int"],
    ["tolerance", reckoned(1), reckoned(undefined), "within 1"],
    [
      "number of cases that look alike",
      classWith({ x: [[], toClient, t.array(alike(3))] }),
      classWith({ x: [[], toClient, t.array(alike(2))] }),
      "Ship.x",
    ],
  ])(
    "with another %s is refused, in words that the server and a deploy's check have too",
    async (_, Server, Page, text) => {
      const game = mixed({ classes: { Ship: Server } }, { classes: { Ship: Page } }, serverVersion, pageVersion);
      const refusals = refusalsOf(game.world);
      await expect(game.join()).rejects.toThrow(failure("schema-mismatch", text));
      await game.tick(2);
      expect(refusals).toEqual([
        { code: "schema-mismatch", message: expect.stringMatching(text), version: pageVersion },
      ]);
      const page = new World({ classes: { Ship: Page }, version: pageVersion, compatibleWith: 1 });
      expect(checkDeploy(describeGame(page), game.world).pages).toEqual([refusals[0].message]);
    },
  );
});

/** Has a client of version 1 get this description, and returns how it ends. */
async function describedBy(type, name = "x") {
  const field = { name, direction: toClient, type, slots: [] };
  const description = { version: 2, classes: [{ name: "Ship", fields: [field] }], procedures: [] };
  let handlers: LinkHandlers;
  const link = { listen: (given) => (handlers = given), send() {}, close() {} };
  const client = new Client({ classes: { Ship: Old }, version: 1, clock: new VirtualClock(), dial: () => link });
  for (let turn = 0; turn < 20; turn++) await null;
  handlers.message(bytesOf(`\n${JSON.stringify(description)}`));
  return client.status === "closed" ? client.ready.catch(({ code }) => code) : "taken";
}

test("a description is held to limits, and its names reach no prototype", async () => {
  const int = { kind: "int" };
  const struct = (names, part = int) => ({ kind: "struct", names, parts: names.map(() => part) });
  const names = (count) => Array.from({ length: count }, (_, i) => `m${i}`);
  const nested = (depth) => (depth === 0 ? int : { kind: "array", parts: [nested(depth - 1)] });
  const loop = { kind: "recursive", size: 1 };
  const cases = names(30).map((name) => struct([name], loop));
  expect(await describedBy(nested(150), "y")).toBe("taken");
  expect(await describedBy(nested(300))).toBe("too-deep");
  expect(await describedBy(struct(names(1001)))).toBe("too-long");
  expect(await describedBy(struct(names(400), struct(names(400))))).toBe("too-many-items");
  expect(await describedBy(int, "x".repeat(4_000_000))).toBe("message-too-large");
  expect(await describedBy({ kind: "lazy", parts: [{ kind: "union", parts: cases }] })).toBe("too-many-items");
  for (const type of [loop, { kind: "constructor" }, { kind: "lazy", parts: [loop] }, null])
    expect(await describedBy(type)).toBe("protocol-error");
  for (const name of ["__proto__", "constructor", '"];throw 1;//'])
    expect(await describedBy(struct(["polluted"]), name)).toBe("taken");
  expect({}.polluted).toBeUndefined();
});

test("a deploy's check names what saves may need a migration for", () => {
  const stack = (more = {}) => t.array(t.struct({ n: t.int(), ...more }));
  const world = (classes, was?) => new World({ classes, was, messages: { chat: message(t.string()) } });
  const fields = {
    a: [0, toClient, t.int({ max: 9 })],
    b: ["x", toClient, t.enum(["x", "y"])],
    c: [[], toClient, stack()],
    d: [0],
  };
  const live = describeGame(world({ Box: classWith(fields), Ghost: Old }));
  const wider = {
    e: [0, toClient, t.number(), { was: "a" }],
    b: ["x", toClient, t.enum(["z", "y", "x"])],
    c: [[], toClient, stack({ m: t.nullable(t.int()) })],
  };
  expect(checkDeploy(live, world({ Chest: classWith(wider), Ghost: New }, { Chest: "Box" })).saves).toEqual([]);
  const narrower = {
    a: [0, toClient, t.int({ max: 8 })],
    b: ["x", toClient, t.enum(["x"])],
    c: [[], toClient, stack({ m: t.int() })],
    e: [0],
  };
  const report = checkDeploy(live, world({ Box: classWith(narrower) }));
  expect(report.saves.map((line) => line.split(" was ")[0])).toEqual([
    "Box.a",
    "Box.b",
    "Box.c",
    "Box has lost d and gained e",
    "The class Ghost is gone",
  ]);
  expect(report.pages[0]).toContain("same version");
  expect(checkDeploy(live, world({ Box: classWith(fields), Ghost: Old }))).toEqual({
    pages: [],
    rollbackPages: [],
    rollbackSaves: [],
    saves: [],
  });
  expect(() => checkDeploy("live.json", world({}))).toThrow(failure("bad-option"));
});
