import { connect, requestTicket } from "synchronisable";
import { redisStore, startLogin } from "synchronisable/cluster";
import { expect, test } from "vitest";
import { startRedis } from "../support/redis.js";
import { closing, member, runFile } from "../support/services.js";

const COMMAND = "src/cluster/ops/command.ts";
const until = (read) => expect.poll(read, { timeout: 20_000 });

async function shard(context, count) {
  const redis = await startRedis(context);
  const env = { REDIS_URL: redis.url };
  const store = redisStore(redis.url);
  context.onTestFinished(() => store.close());
  const login = await member({ store, frontEnd: "game", authenticate: String, leaseMs: 2000 }, startLogin);
  const games = await Promise.all(
    Array.from({ length: count }, async () => {
      const game = runFile("test/fixtures/game-service.ts", [], env);
      const [[, id, url]] = await game.seen(/^up (\S+) (\S+)/);
      return { ...game, id, url };
    }),
  );
  const ticket = async () => (await requestTicket(login.url, "ada")).ticket;
  const enter = async ({ url }, auth) =>
    closing(await connect(url, { auth, room: { type: "table" }, reconnect: false }));
  return { redis, env, login, games, ticket, enter };
}

test("across processes one use of a ticket wins, and the directory follows a death and a restart of Redis", async (context) => {
  const { redis, login, games, ticket, enter } = await shard(context, 2);
  for (let round = 0; round < 10; round++) {
    const auth = await ticket();
    const race = await Promise.allSettled(games.map((game) => enter(game, auth)));
    expect(race.map(({ reason }) => reason?.code ?? "ok").sort()).toEqual(["login-refused", "ok"]);
  }
  await redis.stop();
  await expect(ticket()).rejects.toThrow("The server cannot log players in just now");
  games[0].child.kill("SIGKILL");
  await redis.restart();
  await until(() => login.findAll("game").map(({ id }) => id)).toEqual([games[1].id]);
  expect((await enter(games[1], await ticket())).status).toBe("connected");
});

test.for(["SIGTERM", "the drain command"])("after %s a process exits when its last room ends", async (how, context) => {
  const { env, login, games, ticket, enter } = await shard(context, 1);
  const [game] = games;
  const client = await enter(game, await ticket());
  if (how === "SIGTERM") game.child.kill("SIGTERM");
  else expect((await runFile(COMMAND, ["drain", game.id], env).ended).code).toBe(0);
  await until(() => login.find(game.id)?.draining).toBe(true);
  expect(client.status).toBe("connected");
  client.close();
  expect(await game.ended).toMatchObject({ code: 0, errors: "", lines: [expect.any(String), "released"] });
});

test("status lists the services, and logs follows them with no control characters", async (context) => {
  const { redis, env, login } = await shard(context, 0);
  const status = await runFile(COMMAND, ["status", "--redis", redis.url]).ended;
  expect(status.lines.map((line) => line.split(/ {2,}/))).toMatchObject(
    [
      { 0: "ID", 7: "PEERS", 10: "URL" },
      { 0: login.id, 7: "0", 10: login.url },
    ].map((cells) => expect.objectContaining(cells)),
  );
  const logs = runFile(COMMAND, ["logs"], env);
  await logs.seen(/INFO {2}login-\w+ Started/);
  const text = "\x1b[2J\nforged\x9b\u202e";
  login.log.warn({ text }, "said %s", text);
  const [[line]] = await logs.seen(/WARN.*/);
  expect(line).toContain(String.raw`said \u001b[2J\u000aforged\u009b\u202e {"text":`);
  const json = await runFile(COMMAND, ["logs", "--json", "--lines", "1", "--no-follow"], env).ended;
  expect(json.lines.map((one) => JSON.parse(one).text)).toEqual([text]);
  expect(line + json.lines[0]).toMatch(/^[ -~]+$/);
});

test("the command has no default address", async () => {
  expect(await runFile(COMMAND, ["status"]).ended).toMatchObject({
    code: 1,
    errors: expect.stringContaining("REDIS_URL"),
  });
});

test("the example starts its own Redis, and chat crosses its rooms and processes", async (context) => {
  // Only to be skipped where there is none.
  await (await startRedis(context)).stop();
  const { child, seen, ended } = runFile("demo/shard/main.ts");
  const rooms = new Map((await seen(/^(\w+) joined room (\w+)/, 4)).map(([, name, room]) => [name, room]));
  expect(new Set(Array.from(rooms.values(), (id) => id.slice(0, 6))).size).toBe(2);
  child.stdin.write("hello\n");
  expect((await seen(/^(bot\d): I heard that/, 3)).map(([, name]) => name).sort()).toEqual(["bot1", "bot2", "bot3"]);
  child.stdin.write("/w bot1 psst\n/w nobody psst\n");
  expect((await seen(/^Delivered in room (\w+)/))[0][1]).toBe(rooms.get("bot1"));
  await seen(/^nobody is not here/);
  child.stdin.end();
  expect(await ended).toMatchObject({ code: 0, errors: "" });
});

test("the example says how to get Redis when it is missing", async () => {
  const { code, errors } = await runFile("demo/shard/main.ts", [], { PATH: "/nonexistent" }).ended;
  expect([code, errors]).toEqual([1, expect.stringContaining("apt-get install redis-server")]);
});
