import { once } from "node:events";
import { createServer } from "node:http";
import { pino } from "pino";
import { memoryStore, readLog } from "synchronisable/cluster";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { failure } from "../../support/game.js";
import { member } from "../../support/services.js";

function realPino(options = {}) {
  const lines = [];
  return { lines, logger: pino({ base: null, ...options }, { write: (text) => lines.push(JSON.parse(text)) }) };
}

/** The lines that reach the cluster's stream when `say` uses a service's log. */
async function streamed(logger, say) {
  const store = memoryStore();
  const service = await member({ name: "a", store, logger });
  say(service.log);
  await service.stop();
  return (await readLog(store)).lines.slice(1, -1);
}

const CALLS = [
  [{ msg: "in the fields", hp: 3 }],
  [{ msg: "in the fields" }, "given"],
  [{ msg: "first", err: new Error("second") }],
  [{ err: { message: "not an Error" } }],
  [{ hp: 3 }, undefined],
  [new Error("alone"), undefined],
  [undefined, "m"],
  [undefined, "%d hp", 3],
  [null, "m"],
  [],
  [7],
  ["extra", "values", { password: "secret" }],
  ["%s and %s", { password: "secret" }],
  ["%o %j %O", { a: [1] }, "text", null],
  ["%d %i %f 100%% %x", "1.5", 2.7, 3.5],
  ["100%% %s"],
];

describe.each(["no logger", "pino"])("with %s", (kind) => {
  test.each(CALLS.map((values) => [values]))("a call with %j has pino's message and fields", async (values) => {
    const reference = realPino();
    reference.logger.info(...values);
    const [{ msg = "", hp }] = reference.lines;
    const lines = await streamed(kind === "pino" ? realPino().logger : undefined, (log) => log.info(...values));
    expect(lines.map((line) => [line.msg, line.hp])).toEqual([[String(msg), hp]]);
  });
});

test("console prints a fatal line, as an error", async () => {
  const [error] = ["error", "info"].map((method) => vi.spyOn(console, method).mockImplementation(() => {}));
  onTestFinished(() => void vi.restoreAllMocks());
  await streamed(console, (log) => log.fatal({ hp: 0 }, "the end"));
  expect(error.mock.calls).toEqual([[{ hp: 0 }, "the end"]]);
});

describe("what pino hides reaches no stream", () => {
  const say = (log) => {
    log.info({ user: { name: "ada", password: "secret" } }, "fields");
    log
      .child({ user: { password: "secret" } })
      .child({ room: 7 })
      .info("bound");
    log.info("formatted %o", { user: { password: "secret" } });
  };

  test.each([
    ["redact", { redact: ["user.password"] }],
    ["redact with remove", { redact: { paths: ["*.password"], remove: true } }],
    ["redact, at a level that pino leaves out", { redact: ["user.password"], level: "silent" }],
    ["redact, with a messageKey", { redact: ["user.password"], messageKey: "message" }],
    ["a streamWrite hook", { hooks: { streamWrite: (line) => line.replaceAll("secret", "…") } }],
  ])("by %s", async (_, options) => {
    const { logger, lines: own } = realPino(options);
    const lines = await streamed(logger.child({ region: "eu" }), say);
    expect(lines).toMatchObject([
      { level: 30, name: "a", msg: "fields", user: { name: "ada" } },
      { msg: "bound", room: 7 },
      { msg: expect.stringContaining("formatted {") },
    ]);
    expect(own).toHaveLength(options.level ? 0 : 5);
    expect(JSON.stringify([lines, own])).not.toContain("secret");
  });

  test("in a request's headers", async () => {
    const http = createServer((_, response) => response.setHeader("Connection", "close").end()).listen(0, "127.0.0.1");
    onTestFinished(() => void http.close());
    await once(http, "listening");
    const asked = fetch(`http://127.0.0.1:${http.address().port}`, { headers: { cookie: "secret" } });
    const [[request]] = await Promise.all([once(http, "request"), asked]);
    const { logger, lines: own } = realPino({ redact: ["req.headers.cookie"] });
    const lines = await streamed(logger, (log) => log.info(request, "asked"));
    expect(lines).toMatchObject([{ req: { headers: { cookie: "[Redacted]" } } }]);
    expect(JSON.stringify([lines, own])).not.toContain("secret");
  });

  test("and a child's own redact, which would be ignored, is refused", async () => {
    await streamed(undefined, (log) => expect(() => log.child({}, { redact: ["a"] })).toThrow(failure("bad-option")));
  });
});

test("with pino, a player's fields cannot pass for the line's own", async () => {
  const lines = await streamed(realPino().logger, (log) => log.warn({ level: 60, name: "b", time: 1 }, "m"));
  expect(lines).toMatchObject([{ level: 40, name: "a", time: expect.toSatisfy((time) => time > 1) }]);
});
