import type { Page } from "playwright-core";
import { connect } from "synchronisable";
import { expect, test } from "vitest";
import { classes, messages, Toy } from "../../demo/sandbox/game.js";
import { gap, MAT_RADIUS, matSpot, SEATS } from "../../demo/sandbox/layout.js";
import { layoutFaults, PHONES, useBrowser } from "../support/browser.js";
import { runDemo, startDemo, startRelay } from "../support/demo.js";

const openPage = useBrowser();
const patiently = { timeout: 20_000 };

// Pixels of the 900 by 560 page: where the first toy appears, a free place, and the first two players' mats.
const MIDDLE = { x: 450, y: 240 };
const NEARBY = { x: 520, y: 240 };
const LEFT_MAT = { x: 275, y: 245 };
const RIGHT_MAT = { x: 625, y: 245 };

const make = (page: Page) => page.getByRole("button", { name: "cube" }).click();
const colourOf = async (page: Page) => {
  await page.getByRole("button", { name: "cube" }).waitFor();
  return page.evaluate(() => document.body.style.getPropertyValue("--mine"));
};

/** The pointer turns into a hand over a toy that the player may drag. */
async function expectGrab(page: Page, { x, y }, expected = true): Promise<void> {
  const canGrab = async () => {
    await page.mouse.move(x, y);
    return (await page.locator("canvas").evaluate((canvas) => canvas.style.cursor)) === "grab";
  };
  await expect.poll(canGrab, patiently).toBe(expected);
}

async function drag(page: Page, from, to): Promise<void> {
  await expectGrab(page, from);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 3 });
  await page.mouse.up();
}

/** A player without a page. */
async function sitDown(context, address: string) {
  const client = await connect(address.replace("http", "ws"), { classes, messages, reconnect: false });
  context.onTestFinished(() => client.close());
  return client;
}

test("a toy that is dropped on a player's mat is theirs through a reload, to give back or remove", async (context) => {
  const address = await runDemo(context, "sandbox");
  const first = await openPage(context, address);
  await make(first);
  const second = await openPage(context, address);
  await colourOf(second);

  await drag(first, MIDDLE, RIGHT_MAT);
  await second.getByText("You were given a cube").waitFor();
  await first.getByText("You gave away a cube").waitFor();
  await expectGrab(first, RIGHT_MAT, false);

  await second.reload();
  await drag(second, RIGHT_MAT, LEFT_MAT);
  await first.getByText("You were given a cube").waitFor();
  await expectGrab(first, LEFT_MAT);
  await first.mouse.dblclick(LEFT_MAT.x, LEFT_MAT.y);
  await expectGrab(first, LEFT_MAT, false);
  await first.locator("#notice p").waitFor({ state: "detached" });
});

test("a toy is grabbed before the server hears of it, and goes back if somebody was quicker", async (context) => {
  const address = await runDemo(context, "sandbox");
  const relay = await startRelay(context, address);
  const page = await openPage(context, relay.address);
  await make(page);
  await expectGrab(page, MIDDLE);
  const rival = await sitDown(context, address);

  relay.stall();
  await drag(page, MIDDLE, NEARBY);
  await expectGrab(page, NEARBY);
  await rival.claim(rival.one(Toy));
  await page.getByText("Reconnecting…").waitFor();
  relay.mend();

  await page.getByText("Somebody was quicker").waitFor();
  await page.getByText("Reconnecting…").waitFor({ state: "hidden" });
  await expectGrab(page, NEARBY, false);
  rival.one(Toy).drop(null);
  await expectGrab(page, MIDDLE);

  // Twice unheard: the second claim is made before the first drop has been answered.
  relay.stall();
  await drag(page, MIDDLE, NEARBY);
  await drag(page, NEARBY, LEFT_MAT);
  relay.mend();
  await expect.poll(() => gap(rival.one(Toy).position, matSpot(0)), patiently).toBeLessThan(MAT_RADIUS);
});

test("a player who is away is given nothing, and a page comes back after a restart", async (context) => {
  const { address, stop } = await startDemo(context, "sandbox");
  const page = await openPage(context, address);
  await make(page);
  const absent = await openPage(context, address);
  await colourOf(absent);
  await absent.close();

  await drag(page, MIDDLE, RIGHT_MAT);
  await page.getByText("That player is away").waitFor();
  await expectGrab(page, RIGHT_MAT);

  await stop();
  await page.getByText("Reconnecting…").waitFor();
  await startDemo(context, "sandbox", { PORT: new URL(address).port });
  await page.getByText("You are back, in a new seat").waitFor();
  await expectGrab(page, RIGHT_MAT, false);
  await make(page);
  await expectGrab(page, MIDDLE);
});

test("a reload keeps its seat at a full table, and a newcomer is told in plain words", async (context) => {
  const address = await runDemo(context, "sandbox");
  const page = await openPage(context, address);
  const colour = await colourOf(page);
  for (let seat = 1; seat < SEATS; seat++) await sitDown(context, address);

  await page.reload();
  expect(await colourOf(page)).toBe(colour);
  const late = await openPage(context, address);
  await expect.poll(() => late.textContent("#status"), patiently).toBe("Every seat is taken. Reload to try again.");
});

test("new toys keep clear of each other and of the mats, until there is no room", async (context) => {
  const address = await runDemo(context, "sandbox");
  const client = await sitDown(context, address);
  const [first] = await Promise.all(Array.from({ length: 40 }, () => client.spawn(new Toy())));
  await client.claim(first);
  first.discard();
  const page = await openPage(context, address);
  await make(page);
  await make(page);
  await page.getByText("There is no room for another toy").waitFor();

  const places = [...client.all(Toy)].map(({ position }) => position);
  const mats = Array.from({ length: SEATS }, (_, seat) => matSpot(seat));
  expect(places).toHaveLength(40);
  expect(places.filter((a) => places.some((b) => a !== b && gap(a, b) < 1.1))).toEqual([]);
  expect(places.filter((place) => mats.some((mat) => gap(place, mat) < MAT_RADIUS))).toEqual([]);
});

test("the table and its buttons fit a phone", async (context) => {
  const address = await runDemo(context, "sandbox");
  for (const { name, device } of PHONES) {
    const page = await openPage(context, address, device);
    await page.getByRole("button", { name: "ring" }).tap();
    const buttons = [1, 2, 3, 4].map((n) => `button:nth-child(${n})`);
    expect(await layoutFaults(page, ["header", ...buttons]), name).toEqual([]);
    expect(await page.locator("canvas").boundingBox(), name).toEqual({ x: 0, y: 0, ...device.viewport });
    await page.close();
  }
});
