import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, type TestContext } from "vitest";

const COMMANDS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const ADVICE =
  "Chromium was not found. Install it (on Debian: apt-get install chromium), or set CHROMIUM to the path of Chromium or Chrome.";

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The program that `CHROMIUM` names, or else the first Chromium on `PATH`. */
export function findChromium(): string | undefined {
  const { CHROMIUM, PATH = "" } = process.env;
  const onPath = (command: string): string[] => PATH.split(delimiter).map((folder) => join(folder, command));
  if (!CHROMIUM) return COMMANDS.flatMap(onPath).find(isProgram);
  const found = [CHROMIUM, ...onPath(CHROMIUM)].find(isProgram);
  // Someone who names a browser expects it to be used, so a typo must not turn into a skip.
  if (!found) throw new Error(`CHROMIUM is set to "${CHROMIUM}", which is not a program.`);
  return found;
}

/** Without Chromium the test is skipped, or fails if `REQUIRE_BROWSER` is set. */
export function needChromium(test: TestContext): string {
  const executablePath = findChromium();
  if (!executablePath) {
    if (process.env.REQUIRE_BROWSER) throw new Error(ADVICE);
    // The default reporter does not print the reason for a skip.
    process.stderr.write(`Skipping "${test.task.name}". ${ADVICE}\n`);
    test.skip(ADVICE);
  }
  return executablePath;
}

/**
 * Call once at the top of a test file, whose tests then share one Chromium. Returns the function that opens a page
 * for a test. The page has storage of its own and closes with the test, which fails if the page threw or logged an
 * error. Without Chromium the test is skipped, or fails if `REQUIRE_BROWSER` is set.
 */
export function useBrowser(): (test: TestContext, url: string, device?: BrowserContextOptions) => Promise<Page> {
  let browser: Promise<Browser> | undefined;
  afterAll(async () => (await browser)?.close());

  return async (test: TestContext, url: string, device?: BrowserContextOptions): Promise<Page> => {
    const executablePath = needChromium(test);
    browser ??= chromium.launch({ executablePath });
    const page = await (await browser).newPage({ viewport: { width: 900, height: 560 }, ...device });

    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.stack ?? error.message));
    page.on("console", (message) => {
      // Chromium logs each redial to a server that is restarting.
      if (
        message.type() === "error" &&
        !/^WebSocket .*(ERR_CONNECTION_REFUSED|during WebSocket handshake)/.test(message.text())
      )
        errors.push(message.text());
    });
    test.onTestFinished(async () => {
      await page.context().close();
      test.expect(errors, "errors in the page").toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

/** Small phones, upright and sideways, at each pixel ratio. */
export const PHONES = [
  [320, 568, 2],
  [360, 640, 3],
  [640, 360, 1],
].map(([width, height, deviceScaleFactor]) => ({
  name: `${width}×${height} at a pixel ratio of ${deviceScaleFactor}`,
  device: { viewport: { width, height }, deviceScaleFactor, isMobile: true, hasTouch: true },
}));

/** Lists what is wrong with the parts that `selectors` name: hidden, off the screen, or on top of each other. */
export async function layoutFaults(page: Page, selectors: string[]): Promise<string[]> {
  const { width, height } = page.viewportSize();
  const faults: string[] = [];
  const size = await page.evaluate(() => [document.documentElement.scrollWidth, document.documentElement.scrollHeight]);
  if (size[0] > width || size[1] > height) faults.push(`the page is ${size.join("×")}`);
  const boxes = await page.evaluate(
    (all) => all.map((name) => ({ name, ...document.querySelector(name)?.getBoundingClientRect().toJSON() })),
    selectors,
  );
  for (const [index, a] of boxes.entries()) {
    if (!a.width || !a.height) faults.push(`${a.name} is hidden`);
    if (a.left < 0 || a.top < 0 || a.right > width || a.bottom > height) faults.push(`${a.name} is off the screen`);
    for (const b of boxes.slice(0, index)) {
      if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        faults.push(`${a.name} overlaps ${b.name}`);
    }
  }
  return faults;
}

/** A window that a page opens starts with a copy of its session storage, as a duplicated tab does. */
export async function duplicateTab(page: Page): Promise<Page> {
  const [copy] = await Promise.all([page.waitForEvent("popup"), page.evaluate(() => void open(location.href))]);
  return copy;
}
