import { once } from "node:events";
import { createServer } from "node:http";
import { deflateSync } from "node:zlib";
import { build } from "esbuild";
import { Client, compression, filter, filtered, localDial, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { useBrowser } from "../support/browser.js";
import { failure } from "../support/game.js";
import { hosted, messages, next } from "../support/sockets.js";
import { bytesOf, textOf } from "../support/wire.js";

const openPage = useBrowser();

/** Two filtered ends of one link, which wipes the bytes that it has delivered. `wire` is what crossed it. */
function pair(filters, maxBytes = 10_000) {
  const wire = [];
  const handlers = [];
  const [near, far] = [0, 1].map((side) => {
    const raw = {
      send(bytes) {
        wire.push(bytes);
        const copy = new Uint8Array(bytes);
        handlers[1 - side].message(copy);
        copy.fill(0);
      },
      close: () => handlers[1 - side].close(),
      listen: (given) => handlers.push(given),
    };
    const link = filtered(raw, filters, maxBytes);
    const heard = [];
    const ended = new Promise((resolve) =>
      link.listen({ message: (bytes) => heard.push(new Uint8Array(bytes)), close: resolve, fail: resolve }),
    );
    return { link, raw, heard, ended };
  });
  return { near, far, wire };
}

const suffix = (letter) =>
  filter(letter, () => ({
    send: (bytes) => bytesOf(textOf(bytes) + letter),
    receive: (bytes) => bytesOf(textOf(bytes).replace(new RegExp(`${letter}$`), "")),
  }));

test("packets go out through the filters in order, and come in through them in reverse", () => {
  const { near, far, wire } = pair([suffix("a"), suffix("b")]);
  near.link.send(bytesOf("x"));
  expect([textOf(wire.at(-1)), far.heard.map(textOf)]).toEqual(["xab", ["x"]]);
});

test("an asynchronous filter keeps packets in order, and the close behind them", async () => {
  const dawdle = async (bytes) => {
    for (let turns = bytes[0]; turns > 0; turns--) await null;
    return bytes;
  };
  const sometimes = (bytes) => (bytes[0] % 2 ? dawdle(bytes) : bytes);
  const { near, far } = pair([filter("slow", () => ({ send: sometimes, receive: sometimes }))]);
  const sent = [99, 2, 31, 1, 4, 6, 77];
  for (const byte of sent) near.link.send(Uint8Array.of(byte));
  near.link.close();
  await far.ended;
  expect(far.heard.map(([byte]) => byte)).toEqual(sent);
});

test("packets do not pile up without bound behind a filter", async () => {
  const { near, far } = pair([filter("stuck", () => ({ receive: () => new Promise(() => {}) }))]);
  for (let i = 0; i < 1000; i++) near.link.send(new Uint8Array(10_000));
  expect(await far.ended).toEqual(failure("queue-full", "stuck"));
});

test.for([() => JSON.parse("secret"), () => Promise.reject(new Error("secret")), () => undefined])(
  "a filter that fails ends its link, and passes on nothing more: %#",
  async (fail) => {
    for (const way of ["send", "receive"]) {
      const { near, far } = pair([filter("frail", () => ({ [way]: (bytes) => (bytes[0] === 2 ? fail() : bytes) }))]);
      for (const byte of [1, 2, 3]) near.link.send(Uint8Array.of(byte));
      expect(await (way === "send" ? near : far).ended).toEqual(failure("filter-failed", /^The filter "frail" threw$/));
      expect(far.heard).toEqual([Uint8Array.of(1)]);
    }
  },
);

test.for([
  [["a"], []],
  [[], ["a"]],
  [["a", "b"], ["b"]],
  [["a"], ["a", "b"]],
  [
    ["a", "b"],
    ["b", "a"],
  ],
])("a server with filters %j and a client with %j do not connect", async (sides, test) => {
  const [server, client] = sides.map((letters) => letters.map(suffix));
  const { join } = await hosted(test, { filters: server });
  await expect(join({ filters: client })).rejects.toEqual(failure("filter-mismatch", /"[ab]"/));
});

test("filters wrap any link", async () => {
  const world = new World({ messages });
  world.handle("echo", (text) => text);
  const dial = localDial({ accept: (link) => world.accept(filtered(link, [compression()], 65_536)) });
  const client = new Client({ messages, dial: async () => filtered(await dial(), [compression()]) });
  onTestFinished(() => client.close());
  await client.ready;
  expect(await client.request("echo", "x".repeat(5000))).toHaveLength(5000);
});

describe.for(["zlib", "streams"])("compression by %s", (way) => {
  const compressed = () => {
    if (way === "streams" && process.getBuiltinModule) {
      const hidden = vi.spyOn(process, "getBuiltinModule").mockReturnValue(undefined);
      onTestFinished(() => hidden.mockRestore());
    }
    return pair([compression()]);
  };

  test("shrinks large packets, and leaves small and dense ones", async () => {
    const { near, far, wire } = compressed();
    const noise = crypto.getRandomValues(new Uint8Array(3000)).fill(4, 0, 1);
    const sent = [
      new Uint8Array(10_000),
      new Uint8Array(1023),
      noise,
      Uint8Array.of(255),
      Uint8Array.of(254),
      bytesOf(""),
    ];
    for (const bytes of sent) near.link.send(bytes);
    near.link.close();
    await far.ended;
    expect(far.heard).toEqual(sent);
    expect(wire[1].length).toBeLessThan(100);
    expect(wire.slice(2).map(({ length }) => length)).toEqual([1023, 3000, 2, 2, 0]);
  });

  test.for([
    ["one byte too many", deflateSync(new Uint8Array(10_001)), "message-too-large"],
    // Inflating to the end would find that it is cut short.
    ["far too much", deflateSync(new Uint8Array(8_000_000)).subarray(0, -10), "message-too-large"],
    ["nonsense", bytesOf("nonsense"), "protocol-error"],
  ])("stops at %s", async ([, body, code]) => {
    const { near, far } = compressed();
    near.link.send(Uint8Array.of(1));
    near.raw.send(Uint8Array.of(255, ...body));
    expect([await far.ended, far.heard.length]).toEqual([failure(code), 1]);
  });
});

test.for([false, true])("a server inflates no more than messageBytes, with worker: %s", async (worker, test) => {
  const { world, join } = await hosted(
    test,
    { worker, filters: [compression()] },
    { limits: { messageBytes: 20_000 } },
  );
  const client = await join();
  client.connection.dialler.line.send(new Uint8Array(1_000_000));
  const [[, reason], [, told]] = await Promise.all([next(world, "leave"), next(client, "status")]);
  expect([reason, told]).toEqual(Array(2).fill(failure("message-too-large", "the 20000 bytes allowed")));
});

test("Chromium compresses and inflates", async (test) => {
  const { outputFiles } = await build({
    stdin: { contents: 'import * as all from "synchronisable"; window.library = all;', resolveDir: process.cwd() },
    bundle: true,
    target: "es2022",
    write: false,
  });
  const http = createServer((_, response) => response.setHeader("Content-Type", "text/html").end("<p>"));
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void http.close());
  const sockets = [];
  http.on("connection", (socket) => sockets.push(socket));
  const world = new World({ messages });
  world.handle("echo", (text) => text);
  const server = await serve(world, { server: http, filters: [compression()] });
  onTestFinished(() => server.close());
  const page = await openPage(test, server.url.replace("ws:", "http:"));
  await page.addScriptTag({ content: outputFiles[0].text });
  const texts = ["snow ".repeat(10_000), "a", "ball ".repeat(5000), "b"];
  const replies = await page.evaluate(
    async ([url, texts]) => {
      const { connect, compression, message, t } = window.library;
      const messages = { echo: message(t.string({ max: 60_000 }), t.string({ max: 60_000 })) };
      const client = await connect(url, { messages, filters: [compression()] });
      return Promise.all(texts.map((text) => client.request("echo", text)));
    },
    [server.url, texts],
  );
  expect(replies).toEqual(texts);
  expect(Math.max(...sockets.flatMap((socket) => [socket.bytesRead, socket.bytesWritten]))).toBeLessThan(10_000);
});
