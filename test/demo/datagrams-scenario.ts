// Run by datagrams.test.ts in a network namespace. It prints a line for each step that holds.
import assert from "node:assert/strict";
import { networkInterfaces } from "node:os";
import { chromium, type Page } from "playwright-core";
import { connect } from "synchronisable/node";
import { SOCKET_PATH } from "../../demo/football/shared/pitch.js";
import { Car, classes, Match } from "../../demo/football/shared/rules.js";
import { startDemo } from "../support/demo.js";
import { ADDRESS } from "../support/namespace.js";

const PATIENCE_MS = 15_000;
const cleanups: (() => unknown)[] = [];
const context = { onTestFinished: (cleanup: () => unknown): void => void cleanups.push(cleanup) };

function startFootball(env: Record<string, string>): ReturnType<typeof startDemo> {
  return startDemo(context, "football", { BOTS: "0", DATAGRAMS: "1", UDP_PORT: "", ...env });
}

async function until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await holds())) {
    assert(performance.now() < deadline, `Timed out waiting until ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

function laneShows(page: Page, pattern: RegExp): Promise<void> {
  return page.locator("#lane", { hasText: pattern }).waitFor({ timeout: PATIENCE_MS });
}

/** Returns the function that holds back, or lets go of, all that the page's socket carries either way. */
async function tapSocket(page: Page): Promise<(hold: boolean) => void> {
  let holding = false;
  const held: (() => void)[] = [];
  const pass = (send: () => void): unknown => (holding ? held.push(send) : send());
  await page.routeWebSocket(/socket/, (near) => {
    const far = near.connectToServer();
    near.onMessage((message) => pass(() => far.send(message)));
    far.onMessage((message) => pass(() => near.send(message)));
  });
  return (hold: boolean): void => {
    holding = hold;
    if (!hold) for (const send of held.splice(0)) send();
  };
}

async function driveWithoutSocket(page: Page, port: string, hold: (hold: boolean) => void): Promise<void> {
  // The page predicts its own car, so only another client can tell that the server has the inputs.
  const watcher = await connect(`ws://${ADDRESS}:${port}${SOCKET_PATH}`, { classes });
  cleanups.push(() => watcher.close());
  await until("play starts", () => [...watcher.all(Match)][0]?.phase === "play");
  const car = [...watcher.all(Car)].find(({ team, number }) => team === "blue" && number === 1);
  const { x, y } = car.position;
  const frames = async (): Promise<number> => Number(await page.textContent("#frames"));

  hold(true);
  await page.keyboard.down("KeyS");
  await until("the server moves the car", () => Math.hypot(car.position.x - x, car.position.y - y) > 0.1);
  const before = await frames();
  await until("frames reach the page", async () => (await frames()) > before + 5);
  await page.keyboard.up("KeyS");
  hold(false);
  watcher.close();
}

async function run(executablePath: string): Promise<void> {
  const [browser, local, open] = await Promise.all([
    chromium.launch({ executablePath }),
    startFootball({}),
    startFootball({ HOST: ADDRESS }),
  ]);
  cleanups.push(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 900, height: 560 } });
  const errors: Error[] = [];
  page.on("pageerror", (error) => errors.push(error));
  const hold = await tapSocket(page);

  await page.goto(local.address);
  await laneShows(page, /^Up/);
  console.log("up through localhost");

  await page.goto(open.address);
  await local.stop();
  await laneShows(page, /^Up, 0% lost/);
  console.log("up by the interface's address");

  const { port } = new URL(open.address);
  await driveWithoutSocket(page, port, hold);
  console.log("played while the socket is held");

  await page.locator("#loss").fill("10");
  await laneShows(page, /^Up, ([5-9]|1[0-5])% lost/);
  await page.locator("#loss").fill("0");
  console.log("loss measured");

  await page.reload();
  await laneShows(page, /^Up/);
  console.log("up after a reload");

  await page.locator("#datagrams").uncheck();
  await laneShows(page, /^Down/);
  await page.locator("#datagrams").check();
  await laneShows(page, /^Up/);
  console.log("down and up with the switch");

  await open.stop("SIGKILL");
  await laneShows(page, /^Down/);
  await startFootball({ HOST: ADDRESS, PORT: port });
  await laneShows(page, /^Up/);
  console.log("up after a restart");
  assert.deepEqual(errors, []);
}

const names = Object.keys(networkInterfaces()).filter((name) => !["lo", "near", "far"].includes(name));
assert.deepEqual(names, [], "WebRTC must not see a real network. Run this through datagrams.test.ts.");
try {
  await run(process.argv[2]);
} finally {
  for (const cleanup of cleanups.reverse()) await cleanup();
}
