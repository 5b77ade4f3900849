import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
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

/**
 * Call once at the top of a test file, whose tests then share one Chromium. Returns the function that opens a page
 * for a test. The page has storage of its own and closes with the test, which fails if the page threw or logged an
 * error. Without Chromium the test is skipped, or fails if `REQUIRE_BROWSER` is set.
 */
export function useBrowser(): (test: TestContext, url: string) => Promise<Page> {
  let browser: Promise<Browser> | undefined;
  afterAll(async () => (await browser)?.close());

  return async (test: TestContext, url: string): Promise<Page> => {
    const executablePath = findChromium();
    if (!executablePath) {
      if (process.env.REQUIRE_BROWSER) throw new Error(ADVICE);
      // The default reporter does not print the reason for a skip.
      process.stderr.write(`Skipping "${test.task.name}". ${ADVICE}\n`);
      test.skip(ADVICE);
    }
    browser ??= chromium.launch({ executablePath });
    const page = await (await browser).newPage({ viewport: { width: 900, height: 560 } });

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
