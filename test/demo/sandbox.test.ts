import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { useBrowser } from "../support/browser.js";
import { runDemo } from "../support/demo.js";

const openPage = useBrowser();
const patiently = { timeout: 20_000 };

// Pixels of the 900 by 560 page: where the first toy appears, and the two players' mats.
const MIDDLE = { x: 450, y: 240 };
const LEFT_MAT = { x: 275, y: 245 };
const RIGHT_MAT = { x: 625, y: 245 };

/** The pointer turns into a hand over a toy that the player may drag. */
async function canGrab(page: Page, { x, y }): Promise<boolean> {
  await page.mouse.move(x, y);
  return (await page.locator("canvas").evaluate((canvas) => canvas.style.cursor)) === "grab";
}

async function drag(page: Page, from, to): Promise<void> {
  await expect.poll(() => canGrab(page, from), patiently).toBe(true);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 3 });
  await page.mouse.up();
}

test("a toy that is dropped on a player's mat is theirs, to give back or remove", {
  timeout: 90_000,
}, async (context) => {
  const address = await runDemo(context, "sandbox");
  const first = await openPage(context, address);
  await first.getByRole("button", { name: "cube" }).click();
  const second = await openPage(context, address);
  await second.getByRole("button", { name: "cube" }).waitFor();

  await drag(first, MIDDLE, RIGHT_MAT);
  await second.getByText("You were given a cube").waitFor();
  await first.getByText("You gave away a cube").waitFor();
  expect(await canGrab(first, RIGHT_MAT)).toBe(false);

  await drag(second, RIGHT_MAT, LEFT_MAT);
  await first.getByText("You were given a cube").waitFor();
  await expect.poll(() => canGrab(first, LEFT_MAT), patiently).toBe(true);
  await first.mouse.dblclick(LEFT_MAT.x, LEFT_MAT.y);
  await expect.poll(() => canGrab(first, LEFT_MAT), patiently).toBe(false);
});
