import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Page } from "playwright-core";
import { beforeAll, expect, type TestContext, test } from "vitest";
import { findChromium, layoutFaults, needChromium, PHONES, useBrowser } from "../support/browser.js";
import { startRelay } from "../support/demo.js";
import { INSTALL_MS, packed, packedProject } from "../support/packed.js";

const openPage = useBrowser();
const checkout = fileURLToPath(new URL("../..", import.meta.url));
const [CLEAR, TREE, ROCK] = [167, 108, 111];

beforeAll(async () => {
  if (!findChromium()) return;
  const installed = join((await packed()).folder, "node_modules");
  await mkdir(installed, { recursive: true });
  // Another test file may have linked some of them already.
  for (const name of ["vite", "react", "react-dom", "scheduler", "libsql"])
    await symlink(join(checkout, "node_modules", name), join(installed, name), "junction").catch(() => {});
}, INSTALL_MS);

async function copyDemo(context: TestContext): Promise<string> {
  needChromium(context);
  const folder = await packedProject({ "package.json": '{ "type": "module" }' });
  await cp(join(checkout, "demo/homestead"), join(folder, "homestead"), { recursive: true });
  return folder;
}

async function startVite(context: TestContext, folder: string) {
  const vite = spawn(process.execPath, [join(checkout, "node_modules/vite/bin/vite.js"), "homestead"], {
    cwd: folder,
    env: { ...process.env, NO_COLOR: "1", NODE_ENV: "development", HOST: "", PORT: "0", SAVE_FILE: "" },
  });
  const exited = once(vite, "exit");
  const stop = async () => {
    vite.kill();
    await exited;
  };
  context.onTestFinished(stop);
  let printed = "";
  for (const stream of [vite.stdout, vite.stderr])
    createInterface(stream).on("line", (line) => (printed += `${line}\n`));
  await expect.poll(() => printed, { timeout: 30_000 }).toMatch(/game server ready/);
  await expect.poll(() => printed).toMatch(/http:\/\/localhost:\d+/);
  return { address: printed.match(/http:\/\/localhost:\d+/)[0], stop };
}

async function logIn(page: Page, name: string): Promise<Page> {
  page.setDefaultTimeout(15_000);
  await page.getByLabel("Your name").fill(name);
  await page.keyboard.press("Enter");
  return page;
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const tile = (page: Page, number: number) => page.locator(`#tile-${number} > rect`);
const slot = (page: Page, name: string, index: number) => page.locator(`[data-container=${name}] .slot`).nth(index);
const holds = (page: Page, name: string, index: number, label: string) =>
  slot(page, name, index)
    .and(page.getByLabel(label, { exact: true }))
    .waitFor();
const shot = (page: Page, name: string) =>
  process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `homestead-${name}.png`) });

async function middle(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

/** Drags with the mouse, or clicks if there is nowhere to go. */
async function drag(page: Page, from, to = from): Promise<void> {
  const [start, end] = [await middle(from), await middle(to)];
  await page.mouse.move(start.x, start.y);
  await page.mouse.down();
  await page.mouse.move(end.x, end.y, { steps: 2 });
  await page.mouse.up();
}

test("two players paint, build and share a chest, and a reload and a restart keep it all", async (context) => {
  const folder = await copyDemo(context);
  const vite = await startVite(context, folder);
  const relay = await startRelay(context, vite.address);
  const ada = await logIn(await openPage(context, relay.address), "Ada");
  await button(ada, "chest").click();
  await drag(ada, tile(ada, CLEAR));
  await holds(ada, "chest", 0, "1 bag");

  const bob = await logIn(await openPage(context, vite.address), "ada");
  await bob.getByText("That name is taken").waitFor();
  await shot(bob, "login");
  await logIn(bob, "Bob");
  await ada.locator(".farmer", { hasText: "Bob" }).waitFor();
  await drag(bob, tile(bob, CLEAR));
  await bob.getByText("Ada’s chest").waitFor();

  // Nothing gets through, so whatever Ada sees is her page's own doing.
  relay.stall();
  await drag(ada, slot(ada, "pack", 0), slot(ada, "chest-bag", 1));
  await holds(ada, "chest-bag", 1, "2 wood");
  await button(ada, "soil").click();
  await drag(ada, tile(ada, 86), tile(ada, 90));
  await ada.locator("#tile-87[data-ground=soil]").waitFor();
  await ada.locator("#status").waitFor();
  await shot(ada, "outage");
  expect(await slot(bob, "chest-bag", 1).getAttribute("aria-label")).toBe("empty");
  relay.mend();
  await ada.locator("#status").waitFor({ state: "detached" });
  await holds(bob, "chest-bag", 1, "2 wood");
  await bob.locator("#tile-87[data-ground=soil]").waitFor();

  await button(ada, "hand").click();
  for (const number of [TREE, ROCK, CLEAR]) await drag(ada, tile(ada, number));
  await holds(ada, "chest-bag", 1, "2 wood");
  await slot(ada, "pack", 1).press("Enter");
  await slot(ada, "chest", 3).press("Enter");
  await holds(bob, "chest", 3, "3 stone");
  await button(ada, "Lock").click();
  await bob.getByText("It is locked.").waitFor();
  await button(ada, "Demolish").click();
  await ada.getByText("Empty the chest first").waitFor();
  await shot(ada, "desktop");
  await ada.locator("#notice").waitFor({ state: "detached" });

  const isAsLeft = async (page: Page) => {
    await button(page, "Unlock").waitFor();
    await holds(page, "pack", 0, "3 wood");
    await holds(page, "chest-bag", 1, "2 wood");
    await page.locator("#tile-87[data-ground=soil]").waitFor();
  };
  await ada.reload();
  await isAsLeft(ada);
  expect((await fetch(`${vite.address}/@fs${folder}/homestead.db`)).status).toBe(403);

  // The new server has another port, so Ada's browser storage is carried over to it.
  const { origins } = await ada.context().storageState();
  for (const page of [ada, bob]) await page.close();
  await vite.stop();
  const { address } = await startVite(context, folder);
  const storageState = { cookies: [], origins: [{ ...origins[0], origin: address }] };
  await isAsLeft(await openPage(context, address, { storageState }));
  await (await logIn(await openPage(context, address), "Bob")).getByText("That name is taken").waitFor();
});

test("it fits small phones, where items move by finger", async (context) => {
  const { address } = await startVite(context, await copyDemo(context));
  for (const [index, { name, device }] of PHONES.entries()) {
    const page = await openPage(context, address, device);
    await page.locator("#login").waitFor();
    expect(await layoutFaults(page, ["#login"]), name).toEqual([]);
    await logIn(page, `Wilhelmina ${index}`);
    await button(page, "chest").tap();
    const site = await middle(tile(page, 148 + index));
    await page.touchscreen.tap(site.x, site.y);

    await slot(page, "chest", 0).tap();
    await slot(page, "pack", 7).tap();
    await holds(page, "pack", 7, "1 bag");
    const touch = await page.context().newCDPSession(page);
    const [from, to] = [await middle(slot(page, "pack", 0)), await middle(slot(page, "pack-bag", 2))];
    for (const [type, touchPoints] of [
      ["touchStart", [from]],
      ["touchMove", [to]],
      ["touchEnd", []],
    ])
      await touch.send("Input.dispatchTouchEvent", { type, touchPoints });
    await holds(page, "pack-bag", 2, "2 wood");

    const parts = ["#map", "#tools", "#hint", "#visit", "[data-container=pack]", "[data-container=pack-bag]"];
    expect(await layoutFaults(page, parts), name).toEqual([]);
    await shot(page, `phone-${index}`);
    await page.close();
  }
});
