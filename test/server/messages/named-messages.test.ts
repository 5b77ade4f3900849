import { bidirectional, connect, message, Refusal, Synchronisable, sync, t, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { expect, onTestFinished, test } from "vitest";
import { failure, play } from "../../support/game.js";
import { level } from "../../support/level.js";

class Rock extends Synchronisable {}
const classes = { Rock };
const messages = { chat: message(t.string({ max: 20 })), age: message(t.string(), t.int()), ping: message() };
const never = () => new Promise(() => {});

testRequestsOf("client", ({ world }, { client }) => [client, world]);
testRequestsOf("server", (_, { client, peer }) => [peer, client]);

function testRequestsOf(side, ends) {
  async function start(options = {}) {
    const game = play({ classes, messages, delay: 20, ...options });
    const player = await game.join();
    const [from, to] = ends(game, player);
    const ask = (...values) => from.request(...values).catch((error) => error);
    return { ...game, player, from, to, ask };
  }

  test(`the ${side}'s requests get their own answers, in whatever order they finish`, async () => {
    const { to, ask, clock, settle, takeErrors } = await start();
    to.handle("ping", () => "ignored");
    to.handle("age", (name) => {
      if (name === "no") throw new Refusal("x".repeat(300));
      if (name === "wrong") return "twelve";
      return name === "slow" ? new Promise((resolve) => clock.after(50, () => resolve(1))) : 2;
    });
    const answers = Promise.all([...["slow", "fast", "no", "wrong"].map((name) => ask("age", name)), ask("ping")]);
    await settle();
    expect(await answers).toEqual([1, 2, failure("refused", /^x{200}$/), failure("call-failed"), undefined]);
    expect(takeErrors()).toEqual([expect.stringContaining('The result of message "age"')]);
  });

  test(`a request that the ${side}'s error listener makes during another gets its own answer`, async () => {
    const { world, player, to, ask, settle, takeErrors } = await start({
      messages: { echo: message(t.int({ max: 9 }), t.int()) },
    });
    to.handle("echo", (number) => number);
    const answers = {};
    (side === "client" ? player.client : world).on("error", async () => (answers.inner = await ask("echo", 1)));
    ask("echo", 100).then((answer) => (answers.outer = answer));
    await settle();
    expect(answers).toEqual({ inner: 1, outer: 9 });
    expect(takeErrors()).toEqual([expect.stringContaining("out-of-range")]);
  });

  test(`the ${side}'s unhandled message is reported once, and a request for it fails without waiting`, async () => {
    const { from, to, ask, tick, takeErrors } = await start();
    const remove = to.handle("age", () => 1);
    expect(() => to.handle("age", () => 2)).toThrow(failure("already-handled"));
    remove();
    from.send("age", "a");
    const answer = ask("age", "b");
    await tick(5);
    expect(await answer).toEqual(failure("no-handler"));
    expect(takeErrors()).toEqual(['no-handler: Nothing handles message "age"']);
  });

  test(`the ${side}'s request times out, and the late answer is dropped`, async () => {
    const { to, ask, clock, tick, player } = await start();
    to.handle("age", () => new Promise((resolve) => clock.after(11_000, () => resolve(1))));
    const failed = [];
    for (const timeoutMs of [100, undefined, Infinity]) ask("age", "", { timeoutMs }).then((x) => failed.push(x));
    await tick(290);
    expect(failed).toEqual([failure("timeout", "100 ms")]);
    await tick(60);
    expect(failed.slice(1)).toEqual([failure("timeout", "10000 ms"), 1]);
    expect(player.client.status).toBe("connected");
  });

  test(`the ${side} may have pendingCalls requests open, and closing fails them`, async () => {
    const { to, ask, tick, player } = await start({ limits: { pendingCalls: 2 } });
    to.handle("ping", never);
    const open = [ask("ping"), ask("ping")];
    expect(await ask("ping")).toEqual(failure("too-many-calls"));
    await tick(3, player.peer.close());
    expect(await Promise.all(open)).toEqual([failure("kicked"), failure("kicked")]);
    expect(await ask("ping")).toEqual(failure(side === "client" ? "not-connected" : "kicked"));
  });

  test(`the ${side} cannot pile up handlers by letting requests time out`, async () => {
    const { to, ask, tick } = await start({ limits: { pendingCalls: 1 } });
    to.handle("ping", never);
    await tick(5, ask("ping", undefined, { timeoutMs: 10 }));
    const second = ask("ping");
    await tick(5);
    expect(await second).toEqual(failure("too-many-calls"));
  });

  test(`the ${side} is told at once of a bad name, body or option`, async () => {
    const { from, ask } = await start();
    expect(() => from.send("toString")).toThrow(failure("unknown-message"));
    expect(() => from.send("chat", 1)).toThrow('The body of message "chat"');
    expect(() => from.send("chat", "x".repeat(21))).toThrow(failure("too-long"));
    expect(await ask("age", "", { timeout: 1 })).toEqual(failure("bad-option"));
    expect(await ask("age", "", { timeoutMs: 0 })).toEqual(failure("bad-option"));
  });

  test(`a handler that throws does not hold up the ${side}'s next message`, async () => {
    const { from, to, settle, takeErrors } = await start();
    const heard = [];
    to.handle("chat", (text) => (text === "sync" ? JSON.parse("{") : text ? heard.push(text) : Promise.reject(1)));
    for (const text of ["sync", "", "next"]) from.send("chat", text);
    await settle();
    expect([heard, takeErrors().length]).toEqual([["next"], 2]);
  });
}

test("a value that the server's own class refuses fails its request, reply, write or spawn, and nothing else", async () => {
  class Tank extends Synchronisable {
    @sync(bidirectional, t.array(level)) levels = [];
  }
  const { world, join, settle, takeErrors } = play({ classes: { Tank }, messages: { echo: message(level, level) } });
  const { client, peer } = await join();
  const tank = world.spawn(new Tank(), { owner: peer });
  world.allowSpawn(Tank);
  world.handle("echo", (value) => value);
  client.handle("echo", () => ({ value: -1 }));
  await settle();
  client.one(Tank).levels.push({ value: -1 });
  const outcomes = [
    client.request("echo", { value: -1 }),
    client.spawn(Object.assign(new Tank(), { levels: [{ value: -1 }] })),
    peer.request("echo", { value: 1 }),
    client.request("echo", { value: 2 }),
  ].map((answer) =>
    answer.then(
      ({ value }) => value,
      ({ code }) => code,
    ),
  );
  await settle();
  expect(await Promise.all(outcomes)).toEqual(["call-failed", "call-failed", "callback-failed", 2]);
  expect([client.status, tank.levels, client.one(Tank).levels]).toEqual(["connected", [], []]);
  expect(takeErrors()).toEqual(Array(3).fill(expect.stringMatching(/^callback-failed: .*negative/)));
});

test("a value that the client's own class refuses fails its message or request, and nothing else", async () => {
  const { world, join, settle, takeErrors } = play({
    messages: { tell: message(level), ask: message(undefined, level) },
  });
  const { client, peer } = await join();
  const heard = [];
  client.handle("tell", ({ value }) => heard.push(value));
  world.handle("ask", () => ({ value: -1 }));
  for (const value of [-1, 2]) peer.send("tell", { value });
  const answer = client.request("ask").catch((error) => error);
  await settle();
  expect([client.status, heard, await answer]).toEqual(["connected", [2], failure("callback-failed", "negative")]);
  expect(takeErrors()).toEqual([expect.stringMatching(/^callback-failed: .*"tell".*negative/)]);
});

test("a world without classes answers between ticks", async () => {
  const { world, join, clock } = play({ messages });
  const { client } = await join();
  world.handle("age", async (name) => name.length);
  const { tickNumber } = world;
  let answer: unknown;
  client.request("age", "Toto").then((age) => (answer = age));
  for (let turn = 0; turn < 20; turn++) await clock.advance(0);
  expect([answer, world.tickNumber]).toEqual([4, tickNumber]);
});

test("a client with other messages is turned away", async () => {
  const { join } = play({ messages });
  const other = { ...messages, age: message(t.string(), t.string()) };
  await expect(join({ messages: other })).rejects.toEqual(failure("schema-mismatch", "age"));
});

test.each([
  ["with", classes],
  ["without", {}],
])("what join sends reaches a handler added right after connect, %s classes", async (_, classes) => {
  const world = new World({ classes, messages });
  const answer = new Promise((resolve) =>
    world.on("join", (peer) => {
      peer.send("chat", "one");
      world.broadcast("chat", "two");
      resolve(peer.request("age", "Toto"));
    }),
  );
  const server = await serve(world, { port: 0 });
  onTestFinished(() => server.close());
  const client = await connect(server.url, { classes, messages });
  onTestFinished(() => client.close());
  const heard = [];
  client.handle("chat", (text) => heard.push(text));
  client.handle("age", (name) => name.length);
  expect([await answer, heard]).toEqual([4, ["one", "two"]]);
});

test("a message sent just before either side closes still arrives", async () => {
  const { world, join, settle } = play({ classes, messages, delay: 20 });
  const [alice, bob] = [await join(), await join()];
  const heard = [];
  for (const side of [world, alice.client]) side.handle("chat", (text) => heard.push(text));
  alice.peer.send("chat", "kicked");
  alice.peer.close();
  bob.client.send("chat", "bye");
  bob.client.close();
  await settle();
  expect(heard.sort()).toEqual(["bye", "kicked"]);
});

test.each([1, 3])(
  "a handler added once ready gets what %i frames brought before the game had its turn",
  async (frames) => {
    const { world, dial, tick, settle } = play({ classes, messages });
    const sent = [];
    world.on("tick", () => {
      if (world.peers.size > 0 && sent.length < frames) world.broadcast("chat", `${sent.push(`${sent.length + 1}`)}`);
    });
    const { client, network } = dial();
    const heard = [];
    client.ready.then(() => client.handle("chat", (text) => heard.push(text)));
    network.stall("down");
    while (sent.length < frames) await tick();
    network.unstall();
    await settle();
    expect(heard).toEqual(sent);
  },
);
