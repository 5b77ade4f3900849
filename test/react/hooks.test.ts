import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { createElement } from "react";
import { renderToString } from "react-dom/server";
import { Synchronisable, sync, toClient } from "synchronisable";
import { ClientProvider, useAll, useConnect, useField, useMessage, useOne, useStatus } from "synchronisable/react";
import { afterAll, beforeAll, expect, test } from "vitest";
import { useBrowser } from "../support/browser.js";
import { failure } from "../support/game.js";

const openPage = useBrowser();
const http = createServer();

beforeAll(async () => {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL("../fixtures/react/app.tsx", import.meta.url))],
    bundle: true,
    target: "es2022",
    jsx: "automatic",
    write: false,
  });
  http.on("request", ({ url }, response) =>
    url === "/app.js"
      ? response.end(outputFiles[0].text)
      : response.setHeader("Content-Type", "text/html; charset=utf-8").end('<body><script src="/app.js"></script>'),
  );
  await once(http.listen(0, "127.0.0.1"), "listening");
});
afterAll(() => void http.close().closeAllConnections());

async function start(context, how) {
  const page = await openPage(context, `http://127.0.0.1:${http.address().port}/`);
  await page.evaluate(`${how}()`);
  const shows = (text) => expect.poll(() => page.locator("div").first().textContent()).toContain(text);
  /** Runs code in the page, lets the game settle, and gives the components that have rendered. */
  const after = async (code, text) => {
    await page.evaluate(`takeRenders(); ${code}; settle()`);
    await shows(text);
    return page.evaluate("takeRenders()");
  };
  return { page, shows, after };
}

test("only the components whose fields have changed render, and snapshots share their unchanged parts", async (context) => {
  const { page, shows, after } = await start(context, "simulated");
  await shows("connected;apple:1/2;sword:1/2;0kg");
  expect(await after("bag.weight = 3", "3kg")).toEqual(["weight"]);
  expect(await after('bag.items[1].tags.get("b").push(5)', "sword:1/2,5;")).toEqual(["items", "sword"]);
  const shared = await page.evaluate(() => {
    const [before, now] = window.snapshots.slice(-2);
    const tags = [before, now].map((items) => items[1].tags);
    return [
      before[0] === now[0],
      tags[0].get("a") === tags[1].get("a"),
      tags[0].get("b"),
      Object.isFrozen(now),
      Object.isFrozen(now[1]),
    ];
  });
  expect(shared).toEqual([true, true, [2], true, true]);
  expect(await after("bag.items.reverse()", "sword:1/2,5;apple")).toEqual(["items"]);
  await after("world.spawn(new Bag(), { parent: bag })", "3kg+1");
  expect(await after("world.despawn(world.childrenOf(bag)[0])", "3kg+0")).toContain("bags");
});

test("an optimistic call and a typed letter show before the server has heard of them", async (context) => {
  const { page, shows, after } = await start(context, "simulated");
  await page.evaluate("void player.client.one(Bag).reverse()");
  await shows("sword:1/2;apple");
  await page.locator("input").pressSequentially("Ada");
  expect([await page.locator("input").inputValue(), await page.evaluate("bag.label")]).toEqual(["Ada", ""]);
  expect(await after("", "sword:1/2;apple")).toEqual([]);
  expect(await page.evaluate("bag.label")).toBe("Ada");
});

test("the screen follows a resume and a fresh login, and components share a message", async (context) => {
  const { page, shows, after } = await start(context, "simulated");
  await page.evaluate("player.network.offline = true; player.network.cut(); bag.weight = 1; tick(6)");
  await shows("reconnecting;apple:1/2;sword:1/2;0kg");
  await after("player.network.offline = false", "connected;apple:1/2;sword:1/2;1kg");
  await page.evaluate("player.network.offline = true; player.network.cut(); tick(90)");
  await after("player.network.offline = false", "connected;apple:1/2;sword:1/2;0kg");
  await after('window.reply = player.peer.request("notice", "hello")', "hellohello");
  expect(await page.evaluate("reply")).toBe("read");
});

test("useConnect makes one player under StrictMode, hears the first message, and follows remounts and refusals", async (context) => {
  const { page, shows } = await start(context, "local");
  const events = (...expected) => expect.poll(() => page.evaluate("events")).toEqual(expected);
  await page.evaluate("mount()");
  await shows("connected;hihi");
  await page.evaluate("mount()");
  await events("join");
  await page.evaluate("unmount()");
  await events("join", "leave");
  await page.evaluate('mount("ada")');
  await events("join", "leave", "join");
  await page.evaluate('mount("stranger")');
  await shows("login-refused");
  await page.evaluate("window.welcomesAll = true; retry()");
  await shows("connected;hihi");
  await events("join", "leave", "join", "leave", "join");
});

class Ship extends Synchronisable {
  @sync(toClient) x = 0;
}

function Screen() {
  useMessage("notice", () => {});
  return `${useStatus()} ${useAll(Ship).length} ${useField(useOne(Ship), "x")}`;
}

test("rendering on a server dials nothing, and finds no objects", () => {
  const dials = [];
  function App() {
    const { client } = useConnect(() => dials.push(1), { classes: { Ship } });
    return createElement(ClientProvider, { client }, createElement(Screen));
  }
  expect([renderToString(createElement(App)), dials]).toEqual(["connecting 0 undefined", []]);
});

test("a hook without a provider says so", () => {
  expect(() => renderToString(createElement(Screen))).toThrow(failure("bad-option", "ClientProvider"));
});
