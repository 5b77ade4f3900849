import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { duplicateTab, layoutFaults, PHONES, useBrowser } from "../support/browser.js";
import { startDemo, startRelay } from "../support/demo.js";
import { newFile } from "../support/storage.js";

const openPage = useBrowser();
const handOf = (page: Page) => page.locator("#hand .card").allTextContents();

/** Records what the page is sent from now on. Values are packed, so it searches at every bit offset. */
function wiretap(page: Page) {
  const shifted: Buffer[] = [];
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => {
      const bytes = Buffer.from(payload);
      for (let by = 0; by < 8; by++)
        shifted.push(Buffer.from(bytes.map((byte, i) => (byte >> by) | (bytes[i + 1] << (8 - by)))));
    }),
  );
  return (card: string) => shifted.some((bytes) => bytes.includes(card));
}

test("a game of cards outlasts a reload and a restart, and neither player is sent the other's hand", async (context) => {
  const SAVE_FILE = await newFile();
  const { address, stop } = await startDemo(context, "cards", { SAVE_FILE });
  const [ann, bob] = [await openPage(context, address), await openPage(context, address)];
  const [annGot, bobGot] = [wiretap(ann), wiretap(bob)];
  await ann.getByLabel("Your name").fill("<b>Ann</b>");
  await ann.getByText("New table").click();
  await bob.getByText("Join <b>Ann</b>").click();
  await ann.getByText("Your turn").waitFor();
  await bob.locator("#hand .card").first().waitFor();
  const [annDealt, bobDealt] = [await handOf(ann), await handOf(bob)];
  expect(new Set([...annDealt, ...bobDealt]).size).toBe(10);

  await ann.getByText("Draw").click();
  await ann.getByText("Waiting for").waitFor();
  const held = await handOf(ann);
  await ann.reload();
  await ann.getByText("Waiting for").waitFor();
  expect(await handOf(ann)).toEqual(held);
  expect(await bob.locator("#theirs .card").count()).toBe(6);

  await stop();
  await bob.getByText("Reconnecting").waitFor();
  await startDemo(context, "cards", { SAVE_FILE, PORT: new URL(address).port });
  for (const page of [ann, bob]) await page.getByText("Reconnecting").waitFor({ state: "hidden" });
  expect([await handOf(ann), await handOf(bob)]).toEqual([held, bobDealt]);

  // The deal is random, so both draw until Ann can play.
  const playable = ann.locator("#hand .card[aria-disabled=false]");
  for (;;) {
    await bob.getByText("Draw").click();
    await ann.getByText("Your turn").waitFor();
    if (await playable.count()) break;
    await ann.getByText("Draw").click();
    await ann.getByText("Waiting for").waitFor();
  }
  const played = await playable.first().innerText();
  await playable.first().click();
  await bob.locator("#top").getByText(played).waitFor();

  // Finding each player's own cards shows that the search works.
  expect([held.filter(annGot), bobDealt.filter(bobGot)]).toEqual([held, bobDealt]);
  expect(held.filter((card) => card !== played).filter(bobGot)).toEqual([]);
  expect(bobDealt.filter(annGot)).toEqual([]);

  await ann.getByText("Leave").click();
  await bob.getByText("The other player has left").waitFor();
  await bob.getByText("New table").waitFor();
  await bob.locator("#notice p").waitFor({ state: "detached" });
}, 90_000);

test("Leave and New table during an outage keep the lobby's controls, and it reconnects", async (context) => {
  const SAVE_FILE = await newFile();
  const { address, stop } = await startDemo(context, "cards", { SAVE_FILE });
  const page = await openPage(context, address);
  await page.getByText("New table").click();
  await page.getByText("Waiting for a second player").waitFor();

  await stop();
  await page.getByText("Leave").click();
  await page.getByText("New table").click();
  await page.getByText("The server cannot be reached").waitFor();
  expect(await page.textContent("#link")).toBe("Connecting…");

  await startDemo(context, "cards", { SAVE_FILE, PORT: new URL(address).port });
  await page.locator("#link:empty").waitFor({ state: "attached" });
  await page.getByText("New table").click();
  await page.getByText("Waiting for a second player").waitFor();
});

test("a stall shows, a copy of the tab is a new player, and a closed tab's table is not offered", async (context) => {
  const { address } = await startDemo(context, "cards", { SAVE_FILE: await newFile() });
  const relay = await startRelay(context, address);
  const host = await openPage(context, relay.address);
  await host.getByLabel("Your name").fill("Ann");
  // The second press comes while the first is still connecting, and the reload below must find the second's seat.
  await host.getByText("New table").evaluate((button: HTMLElement) => [button.click(), button.click()]);
  await host.getByText("Waiting for a second player").waitFor();
  relay.stall();
  await host.getByText("Reconnecting…").waitFor({ timeout: 8000 });
  relay.mend();
  await host.getByText("Reconnecting…").waitFor({ state: "hidden" });

  const copy = await duplicateTab(host);
  await copy.getByText("Join Ann").waitFor();
  await host.reload();
  await host.getByText("Waiting for a second player").waitFor();
  await copy.getByText("Join Ann").waitFor();
  // Closing this page would close the copy too.
  await host.goto("about:blank");
  // Well before the seat itself is given up.
  await copy.getByText("Join Ann").waitFor({ state: "detached", timeout: 8000 });
});

test("a long game keeps the keyboard's focus, and fits a phone", async (context) => {
  const { address } = await startDemo(context, "cards", { SAVE_FILE: await newFile() });
  const [ann, bob] = [await openPage(context, address, PHONES[1].device), await openPage(context, address)];
  await ann.getByText("New table").press("Enter");
  await bob.getByText("Join Anonymous").press("Enter");
  for (let held = 6; held <= 14; held++) {
    for (const page of [ann, bob]) {
      await page.getByText("Your turn").waitFor();
      await page.keyboard.press("Enter");
      await page.locator(`#hand .card:nth-child(${held})`).waitFor();
    }
  }
  await ann.locator("#theirs .card:nth-child(14)").waitFor();

  for (const { name, device } of PHONES) {
    await ann.setViewportSize(device.viewport);
    expect(await layoutFaults(ann, ["#leave", "#theirs", "#draw", "#top", "#status", "#hand"]), name).toEqual([]);
  }
  await ann.getByText("Leave").tap();
  for (const { name, device } of PHONES) {
    const page = await openPage(context, address, device);
    await page.locator("#link:empty").waitFor({ state: "attached" });
    expect(await layoutFaults(page, ["h1", "#name", "#create", "#tables"]), name).toEqual([]);
  }
});
