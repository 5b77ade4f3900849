import type { Locator, Page } from "playwright-core";
import { expect, type TestContext, test } from "vitest";
import { SNOWBALL_RADIUS } from "../../demo/snowballs/shared/rules.js";
import { duplicateTab, layoutFaults, PHONES, useBrowser } from "../support/browser.js";
import { runDemo, startRelay, startDemo as startServer } from "../support/demo.js";

const openPage = useBrowser();
const patiently = { timeout: 20_000 };

/** By default there are no bots, so that only the test acts. */
function startDemo(context: TestContext, awaySeconds = 60, bots = 0): Promise<string> {
  return runDemo(context, "snowballs", { BOTS: `${bots}`, AWAY_SECONDS: `${awaySeconds}` });
}

async function startTwoPlayers(context: TestContext, awaySeconds?: number): Promise<[first: Page, second: Page]> {
  const address = await startDemo(context, awaySeconds);
  const first = await openPage(context, address);
  await tagOf("Player 1", first).waitFor();
  const second = await openPage(context, address);
  await tagOf("Player 2", second).waitFor();
  return [first, second];
}

async function say(text: string, page: Page): Promise<void> {
  await page.keyboard.press("Enter");
  await page.keyboard.insertText(text);
  await page.keyboard.press("Enter");
}

async function expectTexts(page: Page, selector: string, texts: unknown[]): Promise<void> {
  await expect.poll(() => page.locator(selector).allTextContents(), patiently).toEqual(texts);
}

/** How far a player moves while the game's clock, which the server drives, goes on by a second or more. */
async function strayOf(name: string, page: Page): Promise<number> {
  const nextSecond = async () => {
    const now = await page.textContent("#clock");
    await expect.poll(() => page.textContent("#clock"), patiently).not.toBe(now);
  };
  await nextSecond();
  const start = await screenX(name, page);
  await nextSecond();
  return Math.abs((await screenX(name, page)) - start);
}

function tagOf(name: string, page: Page): Locator {
  return page.locator("#tags").getByText(name, { exact: true });
}

/** Where `page` draws a player's name, in pixels from its left edge. */
async function screenX(name: string, page: Page): Promise<number> {
  const placed = tagOf(name, page).and(page.locator("[style*=translate]"));
  return placed.evaluate((tag) => tag.getBoundingClientRect().x);
}

test("a player who walks on one page moves on the other, and goes when the page closes", async (context) => {
  const [walker, watcher] = await startTwoPlayers(context, 1);
  const start = await screenX("Player 1", watcher);

  await walker.keyboard.down("KeyD");
  await expect.poll(() => screenX("Player 1", watcher), patiently).toBeGreaterThan(start + 40);
  await walker.keyboard.up("KeyD");
  await walker.keyboard.down("ArrowLeft");
  await expect.poll(() => screenX("Player 1", watcher), patiently).toBeLessThan(start + 20);

  await walker.close();
  await expect.poll(() => watcher.locator(".tag").allTextContents(), patiently).toEqual(["Player 2"]);
});

test("a page is sent the players near it, and of far ones only the leaderboard", async (context) => {
  const page = await openPage(context, await startDemo(context, 60, 200));

  await expectTexts(page, "#sent", [expect.stringMatching(/^([2-9]|[1-3]\d) of 201$/)]);
  expect(await page.locator(".tag").count()).toBeLessThan(40);
  expect(await page.locator("#scores li").count()).toBeGreaterThan(5);
});

/**
 * Holds a key while the page makes twenty packets, none of which is let out, so the server cannot have answered.
 * Returns how far the page has moved its player by then, going by a bystander's place on the screen.
 */
function walkUnheard(code: string, page: Page): Promise<number> {
  return page.evaluate(async (code) => {
    const where = () => document.querySelector(".tag:not(.mine)").getBoundingClientRect().x;
    const { send } = WebSocket.prototype;
    const held = [];
    const start = where();
    WebSocket.prototype.send = function (data) {
      held.push(send.bind(this, data.slice()));
    };
    dispatchEvent(new KeyboardEvent("keydown", { code }));
    while (held.length < 20) await new Promise(requestAnimationFrame);
    dispatchEvent(new KeyboardEvent("keyup", { code }));
    await new Promise(requestAnimationFrame);
    WebSocket.prototype.send = send;
    for (const release of held) release();
    return Math.abs(where() - start);
  }, code);
}

test("with 150 ms on the panel a move shows before the server hears of it, unless prediction is off", async (context) => {
  const [, page] = await startTwoPlayers(context);
  await page.getByText("Network lab").click();
  await page.getByLabel("Latency").fill("150");
  const ping = async () => Number.parseInt(await page.textContent("#ping"), 10);
  await expect.poll(ping, patiently).toBeGreaterThan(140);

  await page.getByLabel("Prediction").uncheck();
  await page.waitForFunction(() => document.activeElement === document.body);
  const start = await screenX("Player 1", page);
  expect(await walkUnheard("KeyD", page)).toBeLessThan(1);
  await expect.poll(() => screenX("Player 1", page), patiently).toBeLessThan(start - 10);

  await page.getByLabel("Prediction").check();
  // A second of standing still, so that nothing of the first walk is left to show.
  await expect.poll(() => strayOf("Player 1", page), patiently).toBeLessThan(1);
  expect(await walkUnheard("KeyA", page)).toBeGreaterThan(10);
});

/** Throws to the right while the link is held up until the snowball is well on its way. Gives its x in each frame. */
function throwUnheard(page: Page): Promise<number[][]> {
  return page.evaluate(async (radius) => {
    const { ellipse } = CanvasRenderingContext2D.prototype;
    const { send } = WebSocket.prototype;
    const frames = [];
    const held = [];
    let drawn = [];
    CanvasRenderingContext2D.prototype.ellipse = function (...args) {
      if (args[2] === radius && args[3] === radius) drawn.push(args[0]);
      ellipse.apply(this, args);
    };
    WebSocket.prototype.send = function (data) {
      held.push(send.bind(this, data.slice()));
    };
    for (const type of ["keydown", "keyup"]) dispatchEvent(new KeyboardEvent(type, { code: "Space" }));
    for (let quiet = 0; quiet < 30; quiet = drawn.length ? 0 : quiet + 1) {
      drawn = [];
      await new Promise(requestAnimationFrame);
      frames.push(drawn);
      if (!(Math.abs(drawn[0] - frames.flat()[0]) > 30)) continue;
      WebSocket.prototype.send = send;
      for (const release of held.splice(0)) release();
    }
    return frames;
  }, SNOWBALL_RADIUS);
}

test("a throw is drawn before the server hears of it, once, and never jumps back", async (context) => {
  const page = await openPage(context, await startDemo(context));
  await tagOf("Player 1", page).waitFor();

  const frames = await throwUnheard(page);

  expect(frames.map((drawn) => drawn.length).join("")).toMatch(/^0*1{2,}0+$/);
  expect(frames.flat()).toEqual(frames.flat().sort((a, b) => a - b));
});

test("the stick walks and a tap throws on a touch screen", async (context) => {
  const [, page] = await startTwoPlayers(context);
  const device = await page.context().newCDPSession(page);
  await device.send("Emulation.setTouchEmulationEnabled", { enabled: true, maxTouchPoints: 2 });
  await page.locator("#stick").waitFor();
  const stick = await page.locator("#stick").boundingBox();
  const thumb = { id: 0, x: stick.x + stick.width - 10, y: stick.y + stick.height / 2 };
  const start = await screenX("Player 1", page);

  await device.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [thumb] });
  await expect.poll(() => screenX("Player 1", page), patiently).toBeLessThan(start - 20);
  await device.send("Input.dispatchTouchEvent", {
    type: "touchStart",
    touchPoints: [thumb, { id: 1, x: 500, y: 200 }],
  });
  await expect.poll(() => page.locator("#ammo .full").count(), patiently).toBeLessThan(6);
});

test("names and chat reach everyone tidied and as text, and blank lines reach nobody", async (context) => {
  const [writer, reader] = await startTwoPlayers(context);

  await writer.getByLabel("Your name").fill(" <u>Yeti</u>\u202e ");
  await writer.keyboard.press("Enter");

  for (const page of [reader, writer]) {
    for (const names of [page.locator("#scores bdi"), page.locator(".tag")]) {
      await expect.poll(() => names.allTextContents(), patiently).toContain("<u>Yeti</u>");
    }
  }
  await expect.poll(() => writer.getByLabel("Your name").inputValue(), patiently).toBe("<u>Yeti</u>");

  await say("  ", writer);
  await say("<b>Duck!</b>\u202e", writer);
  for (const page of [reader, writer]) await expectTexts(page, "#lines li", ["<u>Yeti</u> <b>Duck!</b>"]);
});

test("throws empty only the thrower's pockets, a scoop tells its result or refusal, and the traffic shows", async (context) => {
  const [other, page] = await startTwoPlayers(context);
  await page.keyboard.press("KeyE");
  await expectTexts(page, "#notice p", ["Your pockets are full"]);

  await page.keyboard.down("Space");
  await expect.poll(() => page.locator("#ammo .full").count(), patiently).toBe(0);
  expect(await other.locator("#ammo .full").count()).toBe(6);
  // The pockets are predicted, so the server may not have run the last throws when it gets the call.
  await page.keyboard.press("KeyE");
  await expectTexts(page, "#notice p", [expect.stringMatching(/^You scooped up [1-6] snowballs?$/)]);

  const rate = expect.stringMatching(/^[1-9][\d,]* B\/s$/);
  await expectTexts(page, "#traffic dd", [rate, rate, expect.stringMatching(/^\d+ ms$/)]);
});

test("a player whose link stalls and is cut is told, is shown as away, stands still, and comes back with no line lost", async (context) => {
  const address = await startDemo(context);
  const relay = await startRelay(context, address);
  const watcher = await openPage(context, address);
  await tagOf("Player 1", watcher).waitFor();
  const walker = await openPage(context, relay.address);
  const start = await screenX("Player 2", watcher);
  await tagOf("Player 2", walker).waitFor();
  await walker.keyboard.down("KeyD");
  await expect.poll(() => screenX("Player 2", watcher), patiently).toBeGreaterThan(start + 5);

  relay.stall();
  // Well before the silence makes either side give up the link.
  await walker.getByText("Reconnecting…").waitFor({ timeout: 6000 });
  await watcher.locator(".tag.away", { hasText: "Player 2" }).waitFor({ timeout: 2000 });
  await expectTexts(walker, "#ping", ["–"]);
  relay.cut();
  await expectTexts(watcher, "#scores small", ["you", "away"]);
  expect(await strayOf("Player 2", watcher)).toBeLessThan(20);
  await walker.keyboard.up("KeyD");
  await say("Still here", walker);
  await say("Where did you go?", watcher);
  await expectTexts(watcher, "#lines li", ["Player 1 Where did you go?"]);

  relay.mend();
  await expectTexts(walker, "#banner", [""]);
  await expectTexts(watcher, "#scores small", ["you", ""]);
  for (const page of [watcher, walker]) {
    await expectTexts(page, "#lines li", ["Player 1 Where did you go?", "Player 2 Still here"]);
  }
});

test("a reload keeps the player and lets go of its keys, and a copy of the tab is a new player", async (context) => {
  const [page, watcher] = await startTwoPlayers(context);
  const start = await screenX("Player 1", watcher);
  await page.keyboard.down("KeyD");
  await expect.poll(() => screenX("Player 1", watcher), patiently).toBeGreaterThan(start + 5);

  await page.reload();
  await expectTexts(page, "#scores .mine bdi", ["Player 1"]);
  expect(await strayOf("Player 1", watcher)).toBeLessThan(20);

  const copy = await duplicateTab(page);
  await expectTexts(copy, "#scores .mine bdi", ["Player 3"]);
  await expectTexts(watcher, "#scores bdi", ["Player 1", "Player 2", "Player 3"]);
});

test("a name and the chat typed meanwhile outlast a restart, and the line and the notice fade", async (context) => {
  const { address, stop } = await startServer(context, "snowballs", { BOTS: "0" });
  const page = await openPage(context, address);
  await tagOf("Player 1", page).waitFor();
  await page.getByLabel("Your name").fill("Ada");
  await page.keyboard.press("Enter");

  await stop();
  await expectTexts(page, "#banner", ["Reconnecting…"]);
  await say("Anyone there?", page);
  await expectTexts(page, "#lines .waiting", ["Anyone there?"]);
  await startServer(context, "snowballs", { BOTS: "0", PORT: new URL(address).port });

  await expectTexts(page, "#notice p", ["You are back, with a new score"]);
  await expectTexts(page, "#lines li", ["Ada Anyone there?"]);
  await expectTexts(page, "#scores bdi", ["Ada"]);
  await page.evaluate(() => {
    for (const animation of document.getAnimations()) animation.finish();
  });
  await expectTexts(page, "#lines li, #notice p", []);
});

test("the keys walk after Space on a switch, and after Back the lab shows what is in force", async (context) => {
  const [, page] = await startTwoPlayers(context);
  await page.getByText("Network lab").click();
  await page.getByLabel("Latency").fill("150");
  await page.getByLabel("Ghost").press("Space");
  const start = await screenX("Player 1", page);
  await page.keyboard.down("KeyD");
  await expect.poll(() => screenX("Player 1", page), patiently).toBeLessThan(start - 10);

  await page.goto("about:blank");
  await page.goBack();
  await expectTexts(page, "#scores .mine bdi", ["Player 2"]);
  expect(await page.textContent("#latencyMs-value")).toBe(`${await page.inputValue("#latencyMs")} ms`);
});

test("on a phone no panel covers another, and people see each other's score among the bots", async (context) => {
  const address = await startDemo(context, 60, 30);
  const relay = await startRelay(context, address);
  const always = ["header", "#banner", "#stick", "#thumb", "#pockets"];
  for (const [index, { name, device }] of PHONES.entries()) {
    const page = await openPage(context, relay.address, device);
    await page.locator("#scores .mine").waitFor();
    if (index > 0) await page.locator("#scores").getByText("Player 1").waitFor();
    // The fullest that the screen gets: a banner, and as much chat as it keeps.
    relay.stall();
    for (let line = 0; line < 6; line++) await say("A long line of chat. ".repeat(5), page);
    await page.getByText("Reconnecting…").waitFor();
    expect(await layoutFaults(page, [...always, "#clock", "aside", "#minimap", "#say", "#lines"]), name).toEqual([]);
    await page.getByText("Network lab").tap();
    await page.getByLabel("Ghost").tap();
    expect(await layoutFaults(page, always), name).toEqual([]);
    await page.close();
    relay.mend();
  }
});
