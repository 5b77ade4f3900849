import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { useBrowser } from "../support/browser.js";
import { startDemo } from "../support/demo.js";

const openPage = useBrowser();
const patiently = { timeout: 20_000, interval: 50 };
/** The other cars stay parked, so that only the test moves the player's. */
const parked = { BOTS: "0" };

/** Where the player's car is drawn on the canvas. */
function carOn(page: Page): Promise<{ x: number; y: number }> {
  return page.locator("#you:not([hidden])").evaluate((tag) => {
    const { e, f } = new DOMMatrix(tag.style.transform);
    return { x: e, y: f };
  });
}

const numberIn = async (page: Page, id: string) => Number(await page.locator(id).textContent());
const fuelOf = (page: Page) => page.locator("#fuel").evaluate((meter: HTMLProgressElement) => meter.value);

async function driveDown(page: Page): Promise<void> {
  const { y } = await carOn(page);
  await page.keyboard.down("KeyS");
  await expect.poll(async () => (await carOn(page)).y, patiently).toBeGreaterThan(y + 50);
  await page.keyboard.up("KeyS");
}

test("keys drive, the slider adds lag, and play goes on after a reload, an outage and a restart", async (context) => {
  const demo = await startDemo(context, "football", parked);
  const page = await openPage(context, "about:blank");
  let outage = false;
  const held: (() => void)[] = [];
  // Holding back all that the server sends is an outage that the socket does not notice.
  await page.routeWebSocket(/socket/, (socket) => {
    socket.connectToServer().onMessage((message) => {
      if (outage) held.push(() => socket.send(message));
      else socket.send(message);
    });
  });
  await page.goto(demo.address);
  const status = () => page.locator("#status").textContent();
  const start = await carOn(page);
  await driveDown(page);

  await page.reload();
  expect((await carOn(page)).y).toBeGreaterThan(start.y + 40);
  expect(await page.locator("#you").getAttribute("data-team")).toBe("blue");

  outage = true;
  await expect.poll(status, patiently).toBe("Connection lost. Getting you back in…");
  outage = false;
  for (const send of held.splice(0)) send();
  await expect.poll(status, patiently).toBe("");

  await demo.stop("SIGKILL");
  await expect.poll(status, patiently).toBe("Connection lost. Getting you back in…");
  await startDemo(context, "football", { ...parked, PORT: new URL(demo.address).port });
  await expect.poll(status, patiently).toBe("");
  await expect.poll(() => numberIn(page, "#ticksAhead"), patiently).toBeLessThan(7);
  await page.locator("#lag").fill("300");
  await page.locator("#lag").blur();
  await driveDown(page);
  await expect.poll(() => numberIn(page, "#ticksAhead"), patiently).toBeGreaterThan(9);
});

test("it fits phones, is driven by touch, and Back shows the lag that is in force", async (context) => {
  const { address } = await startDemo(context, "football", parked);
  const page = await openPage(context, address);
  await page.locator("#lag").fill("120");
  await page.goto("about:blank");
  await page.goBack();
  await expect.poll(() => page.locator("#lag-value").textContent(), patiently).toBe("120 ms");

  const device = await page.context().newCDPSession(page);
  await device.send("Emulation.setTouchEmulationEnabled", { enabled: true, maxTouchPoints: 2 });
  for (const [width, height, deviceScaleFactor] of [
    [568, 320, 2],
    [740, 360, 3],
    [360, 740, 3],
    [320, 568, 1],
  ]) {
    await device.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor, mobile: true });
    for (const lab of ["open", "closed"]) {
      expect(await page.evaluate(layoutFaults), `${width} × ${height}, lab ${lab}`).toEqual([]);
      await page.locator("#lab-toggle").dispatchEvent("click");
    }
    const ratio = () => page.locator("#pitch").evaluate((pitch: HTMLCanvasElement) => pitch.width / pitch.clientWidth);
    await expect.poll(ratio, patiently).toBeCloseTo(deviceScaleFactor, 1);
  }

  const [stick, boost] = [await page.locator("#stick").boundingBox(), await page.locator("#boost").boundingBox()];
  const thumb = { id: 0, x: stick.x + stick.width - 5, y: stick.y + stick.height / 2 };
  const start = await carOn(page);
  expect(start.x, "upright, blue's striker is below the centre spot").toBeCloseTo(160, 0);
  await device.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [thumb] });
  await expect.poll(async () => (await carOn(page)).x, patiently).toBeGreaterThan(start.x + 25);
  expect(await fuelOf(page)).toBe(1);
  const touchPoints = [thumb, { id: 1, x: boost.x + 40, y: boost.y + 40 }];
  await device.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints });
  await expect.poll(() => fuelOf(page), patiently).toBeLessThan(0.7);
});

/** Runs in the page. */
function layoutFaults(): string[] {
  const parts = [...document.querySelectorAll("#meter, #score, #lab-toggle, #sliders, dl, #pitch, #stick, #boost")];
  const shown = parts.filter((part) => !part.closest("[hidden]"));
  return shown.flatMap((part, index) => {
    const a = part.getBoundingClientRect();
    const fits = a.width > 0 && a.left >= 0 && a.top >= 0 && a.right <= innerWidth && a.bottom <= innerHeight;
    const covered = shown.slice(index + 1).filter((other) => {
      const b = other.getBoundingClientRect();
      return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    });
    return [
      ...(fits && part.scrollWidth <= part.clientWidth ? [] : [`${part.id || part.tagName} does not fit`]),
      ...covered.map((other) => `${part.id} overlaps ${other.id}`),
    ];
  });
}
