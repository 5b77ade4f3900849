import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Locator, Page } from "playwright-core";
import { expect, type TestContext, test } from "vitest";
import { useBrowser } from "./support/browser.js";

const openPage = useBrowser();
const patiently = { timeout: 20_000 };

/** Runs what `npm start` runs, without bots so that only the test acts, and returns the address that it prints. */
async function startDemo(context: TestContext): Promise<string> {
  const demo = spawn(process.execPath, ["--import", "tsx", "demo/snowballs/main.ts"], {
    cwd: fileURLToPath(new URL("..", import.meta.url)),
    env: { ...process.env, HOST: "", PORT: "0", BOTS: "0" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(demo, "exit");
  context.onTestFinished(async () => {
    demo.kill();
    await exited;
  });
  for await (const line of createInterface(demo.stdout)) {
    const address = line.match(/http:\/\/localhost:\d+/);
    if (address) return address[0];
  }
  throw new Error("The demo ended without printing its address");
}

async function startTwoPlayers(context: TestContext): Promise<[first: Page, second: Page]> {
  const address = await startDemo(context);
  const first = await openPage(context, address);
  await tagOf("Player 1", first).waitFor();
  const second = await openPage(context, address);
  await tagOf("Player 2", second).waitFor();
  return [first, second];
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
  const [walker, watcher] = await startTwoPlayers(context);
  const start = await screenX("Player 1", watcher);

  await walker.keyboard.down("KeyD");
  await expect.poll(() => screenX("Player 1", watcher), patiently).toBeGreaterThan(start + 40);
  await walker.keyboard.up("KeyD");
  await walker.keyboard.down("ArrowLeft");
  await expect.poll(() => screenX("Player 1", watcher), patiently).toBeLessThan(start + 20);

  await walker.close();
  await expect.poll(() => watcher.locator(".tag").allTextContents(), patiently).toEqual(["Player 2"]);
});

test("a name reaches the other page tidied, and as text", async (context) => {
  const [writer, reader] = await startTwoPlayers(context);

  await writer.getByLabel("Your name").fill(" <u>Yeti</u>\u202e ");
  await writer.keyboard.press("Enter");

  for (const page of [reader, writer]) {
    for (const names of [page.locator("#scores bdi"), page.locator(".tag")]) {
      await expect.poll(() => names.allTextContents(), patiently).toContain("<u>Yeti</u>");
    }
  }
  await expect.poll(() => writer.getByLabel("Your name").inputValue(), patiently).toBe("<u>Yeti</u>");
});

test("throwing empties the thrower's pockets and nobody else's", async (context) => {
  const [thrower, other] = await startTwoPlayers(context);

  await thrower.keyboard.down("Space");

  await expect.poll(() => thrower.locator("#ammo .full").count(), patiently).toBe(0);
  expect(await other.locator("#ammo .full").count()).toBe(6);
});
