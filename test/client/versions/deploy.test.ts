import { once } from "node:events";
import { createServer } from "node:http";
import { build } from "esbuild";
import { bidirectional, t, toClient, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { persist } from "synchronisable/storage";
import { expect, onTestFinished, test } from "vitest";
import { useBrowser } from "../../support/browser.js";
import { newFile, openStorage } from "../../support/storage.js";
import { classWith } from "../../support/versions.js";

const openPage = useBrowser();

const pageOf = (version, health, more) => `
  import { bidirectional, connect, Synchronisable, sync, t, toClient } from "synchronisable";
  class Hero extends Synchronisable {
    @sync(toClient, t.int()) ${health} = 0;
    @sync(bidirectional, t.int()) steps = 0;
    @sync(toClient, { saved: false }) ${more} = 0;
  }
  const [output, walk, offer] = ["output", "#walk", "#offer"].map((selector) => document.querySelector(selector));
  offer.onclick = () => location.reload();
  connect("/play", { classes: { Hero }, version: ${version}, compatibleWith: 1 }).then((client) => {
    const [hero] = client.owned(Hero);
    walk.onclick = () => hero.steps++;
    const draw = () => (output.textContent = \`Page ${version}, peer \${client.peerID}, health \${hero.${health}}\`);
    client.watch(hero, "${health}", draw, { immediate: true });
    client.on("status", () => (offer.hidden = !(client.serverVersion > ${version})));
  });`;
const HTML = `<output></output> <button id="walk">Walk</button> <button id="offer" hidden>Reload for the new version</button>
  <script src="/page.js"></script>`;

test("in Chromium, a page plays on through a deploy that adds, removes and renames fields, and reloads when it likes", async (test) => {
  let script = "";
  const http = createServer(({ url }, response) =>
    url === "/page.js"
      ? response.end(script)
      : response.setHeader("Content-Type", "text/html; charset=utf-8").end(HTML),
  );
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  const storage = openStorage(await newFile());
  async function deploy(version, health, more, was?) {
    const stdin = { contents: pageOf(version, health, more), loader: "ts", resolveDir: process.cwd() } as const;
    script = (await build({ stdin, bundle: true, target: "es2022", write: false })).outputFiles[0].text;
    const Hero = classWith({
      [health]: [10, toClient, t.int(), { was }],
      steps: [0, bidirectional, t.int()],
      [more]: [0, toClient, { saved: false }],
    });
    const world = new World({ classes: { Hero }, guests: true, version, compatibleWith: 1 });
    world.on("join", (peer) => world.spawn(new Hero(), { owner: peer }));
    await persist(world, { storage });
    return { world, server: await serve(world, { server: http, path: "/play" }) };
  }

  const first = await deploy(1, "hp", "glow");
  const page = await openPage(test, `http://127.0.0.1:${first.server.port}/`);
  await page.getByText("Page 1, peer 1, health 10").waitFor();
  await first.server.close();
  const { world, server } = await deploy(2, "health", "aura", "hp");
  onTestFinished(() => server.close());
  await page.getByText("Reload for the new version").waitFor();

  const hero = Object.assign(world.get(1), { health: 7, aura: 3 });
  await page.getByText("Page 1, peer 1, health 7").waitFor();
  await page.getByText("Walk").click();
  await expect.poll(() => hero.steps).toBe(1);
  await page.getByText("Reload for the new version").click();
  await page.getByText("Page 2, peer 1, health 7").waitFor();
  expect(Array.from(world.peers, ({ version }) => version)).toEqual([2]);
});
