import { once } from "node:events";
import { createServer } from "node:http";
import { build } from "esbuild";
import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { expect, onTestFinished, test } from "vitest";
import { useBrowser } from "../../support/browser.js";

const openPage = useBrowser();
const script = `import { connect } from "synchronisable";
  window.peerIDs = (async () => (window.clients = [await connect("/play"), await connect("/play")]).map((c) => c.peerID))();`;

test("in Chromium, each client of a page keeps its peer through a reload, and a duplicate gets its own", async (test) => {
  const { outputFiles } = await build({
    stdin: { contents: script, resolveDir: process.cwd() },
    bundle: true,
    target: "es2022",
    write: false,
  });
  const http = createServer(({ url }, response) =>
    url === "/page.js"
      ? response.end(outputFiles[0].text)
      : response.setHeader("Content-Type", "text/html; charset=utf-8").end('<script src="/page.js"></script>'),
  );
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  const world = new World({ guests: true });
  const server = await serve(world, { server: http, path: "/play" });
  onTestFinished(() => server.close());
  const peerIDs = async (page) => {
    await page.waitForFunction(() => window.peerIDs);
    return page.evaluate(() => window.peerIDs);
  };

  const page = await openPage(test, `http://127.0.0.1:${server.port}/`);
  expect(await peerIDs(page)).toEqual([1, 2]);
  for (let i = 0; i < 2; i++) {
    await page.reload();
    expect(await peerIDs(page)).toEqual([1, 2]);
  }
  // A page that another opens starts with a copy of its storage, as a duplicated tab does.
  const [twin] = await Promise.all([page.waitForEvent("popup"), page.evaluate(() => void window.open(location.href))]);
  expect(await peerIDs(twin)).toEqual([3, 4]);
  await twin.reload();
  expect([await peerIDs(twin), world.peers.size]).toEqual([[3, 4], 4]);
  // The client that was still playing is the first to come back.
  await twin.evaluate(() => window.clients[0].close());
  await twin.reload();
  expect((await peerIDs(twin))[0]).toBe(4);
});
