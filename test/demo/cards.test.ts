import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { useBrowser } from "../support/browser.js";
import { startDemo } from "../support/demo.js";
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
  const playable = ann.locator("#hand .card:enabled");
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
}, 90_000);
