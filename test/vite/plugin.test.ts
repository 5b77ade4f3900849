import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readFile, symlink } from "node:fs/promises";
import { request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { connect } from "synchronisable/node";
import { describe, expect, test } from "vitest";
import { useBrowser } from "../support/browser.js";
import { INSTALL_MS, packed, packedProject, writeFiles } from "../support/packed.js";
import { freePort } from "../support/port.js";

const openPage = useBrowser();
const modules = fileURLToPath(new URL("../../node_modules/", import.meta.url));

const game = (more = "") => `import { message, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
  export class Counter extends Synchronisable { @sync(toClient) count = 0; @sync(toClient) step = 0; ${more} }
  export class Hero extends Synchronisable {
    @sync(toClient) name = "<img src=x onerror=window.hacked=1>";
    @sync(toClient) age = 0;
    @sync(toClient) gold = 0;
    @rpc(toServer, [t.string()]) earn(_why: string) { this.gold += 5; }
  }
  export class Secret extends Synchronisable { @sync(toClient) code = 41; }
  export const classes = { Counter, Hero, Secret };
  export const messages = { hello: message(t.string()) };`;

/** As people write it: objects in variables, listeners in closures, an audience in place. */
const server = (step, before = "") => `import { World } from "synchronisable";
  import { serve } from "synchronisable/node";
  import { classes, Counter, Hero, messages, Secret } from "./game.js";
  const world = new World({ classes, messages });
  ${before}
  const counter = world.spawn(new Counter());
  world.spawn(new Secret(), { audience: () => false });
  world.on("tick", () => Object.assign(counter, { count: counter.count + 1, step: ${step} }));
  world.on("join", (peer) => {
    const hero = world.spawn(new Hero(), { owner: peer });
    peer.data.timer = () => {};
    world.on("tick", () => hero.age++);
  });
  await serve(world, { port: 1, path: "/play" });`;

const page = `import { connect, Motion } from "synchronisable";
  import { inspect } from "synchronisable/inspect";
  import { classes, Counter, Hero, messages } from "./game.js";
  import.meta.hot.accept();
  const client = await connect("/play", { classes, messages });
  new Motion(client);
  const look = () => ({ peerID: client.peerID, counters: client.all(Counter).size, heroes: client.all(Hero).size, ...client.one(Counter), ...client.one(Hero) });
  Object.assign(window, { client, look, hero: client.one(Hero), inspector: inspect(client, { open: false }) });`;

async function startVite(context, files = {}, options = {}) {
  const folder = await packedProject({
    "package.json": '{ "type": "module" }',
    "index.html":
      '<!doctype html><link rel="icon" href="data:,"><body><script type="module" src="/src/page.ts"></script>',
    "vite.config.ts": `import { gameServer } from "synchronisable/vite"; export default { plugins: [gameServer("src/server.ts", ${JSON.stringify(options)})] };`,
    "src/game.ts": game(),
    "src/server.ts": server(1),
    "src/page.ts": page,
    ...files,
  });
  const installed = join((await packed()).folder, "node_modules");
  await mkdir(installed, { recursive: true });
  await symlink(join(modules, "vite"), join(installed, "vite"), "junction").catch(() => {});
  const port = await freePort();
  const vite = spawn(
    process.execPath,
    [join(modules, "vite/bin/vite.js"), "--port", `${port}`, "--host", "127.0.0.1"],
    { cwd: folder, env: { ...process.env, NO_COLOR: "1", NODE_ENV: "development" } },
  );
  const exited = once(vite, "exit");
  context.onTestFinished(async () => {
    vite.kill();
    await exited;
  });
  const lines = [];
  for (const stream of [vite.stdout, vite.stderr]) createInterface(stream).on("line", (line) => lines.push(line));
  await expect.poll(() => lines.join("\n"), { timeout: 30_000 }).toContain("game server ready");
  const tab = await openPage(context, `http://localhost:${port}/`);
  const look = () => tab.evaluate(() => window.look?.()).catch(() => undefined);
  const until = (expected) => expect.poll(look, { timeout: 20_000 }).toMatchObject(expected);
  await until({ step: 1 });
  return {
    port,
    tab,
    look,
    until,
    lines,
    folder,
    vite,
    exited,
    edit: (name, text) => writeFiles(folder, { [`src/${name}`]: text }),
  };
}

describe("under the Vite plugin", { timeout: INSTALL_MS }, () => {
  test("edits keep the world and its players, and a mistake leaves the last good code running", async (context) => {
    const { tab, look, until, edit, lines } = await startVite(context);
    const hasOverlay = () =>
      tab.evaluate(() => document.querySelector("vite-error-overlay")?.shadowRoot.textContent ?? "");
    const goesOn = async () => {
      const { count, age } = await look();
      await expect.poll(async () => (await look()).count > count && (await look()).age > age).toBe(true);
    };
    await tab.evaluate(() => window.hero.earn("work"));
    await until({ gold: 5 });
    const kept = { peerID: (await look()).peerID, gold: 5, counters: 1, heroes: 1 };

    const { count } = await look();
    await edit("server.ts", server(2));
    await until({ ...kept, step: 2 });
    expect((await look()).count).toBeGreaterThan(count);
    expect(await tab.evaluate(() => window.client.has(window.hero))).toBe(true);
    await goesOn();

    await edit("server.ts", server("3 +"));
    await expect.poll(hasOverlay).toContain("server.ts");
    await goesOn();
    await edit("server.ts", server(4, 'throw new Error("A slip");'));
    await expect.poll(hasOverlay, { timeout: 10_000 }).toContain("A slip");
    await tab.waitForFunction(() => window.client.status === "connected");
    await goesOn();
    await until({ ...kept, step: 2 });

    await edit("server.ts", server(5));
    await until({ ...kept, step: 5 });
    await expect.poll(hasOverlay).toBe("");

    await edit("server.ts", server(5).replace("const hero", 'if (peer) throw new Error("In join"); const hero'));
    await expect.poll(hasOverlay, { timeout: 10_000 }).toContain("In join");
    await edit("server.ts", server(5, 'Promise.reject(new Error("Later"));'));
    await expect.poll(() => lines.join()).toContain("Later");
    await edit("server.ts", server(8));
    await until({ ...kept, step: 8 });

    // The page's part of this edit has to wait for the server to be mended.
    await edit("server.ts", server("5 +"));
    await expect.poll(hasOverlay, { timeout: 10_000 }).toContain("server.ts");
    const failures = () => lines.filter((line) => line.includes("has failed")).length;
    const before = failures();
    await edit("game.ts", game('@sync(toClient) added = "new";'));
    await expect.poll(failures).toBeGreaterThan(before);
    await edit("server.ts", server(5));
    await until({ ...kept, step: 5, added: "new" });
    await edit("game.ts", game("@sync(toClient, t.array(t.int())) added = [7];"));
    await until({ ...kept, added: [7] });
    await edit("server.ts", server(6).replace("await serve", "world.spawn(new Counter()); await serve"));
    await until({ ...kept, step: 6, counters: 2 });
    await edit("server.ts", server(7));
    await until({ ...kept, step: 7 });
    await goesOn();
    expect(lines.filter((line) => /not-saveable|cannot be saved|world starts afresh/.test(line))).toEqual([]);
  });

  test("edits keep rooms that have no save, with their IDs, seats, metadata and locks", async (context) => {
    const rooms = (step, slip = "") => `import { World } from "synchronisable";
      import { Rooms } from "synchronisable/cluster";
      import { serve } from "synchronisable/node";
      import { classes, Counter, Hero, messages } from "./game.js";
      const rooms = new Rooms();
      rooms.define("hall", {}, () => new World());
      rooms.define("table", { seats: 2 }, (room) => {
        ${slip}
        const world = new World({ classes, messages });
        const counter = world.spawn(new Counter());
        world.on("tick", () => Object.assign(counter, { count: counter.count + 1, step: ${step} }));
        world.on("join", (peer) => room.world.spawn(new Hero(), { owner: peer }));
        world.on("leave", (_, reason) => console.log("left:", reason.code));
        world.handle("hello", (text) => {
          if (text === "lock") room.lock(), room.setMetadata({ host: "ada" });
          if (text === "list") console.log("rooms ${step}:", JSON.stringify([hall.id, ...rooms.list()]));
          if (text === "end") room.close();
        });
        return world;
      });
      const hall = await rooms.create("hall");
      await serve(rooms, { port: 1, path: "/play" });`;
    const { tab, look, until, edit, lines } = await startVite(context, {
      "src/server.ts": rooms(1),
      "src/page.ts": page.replace("{ classes, messages }", '{ classes, messages, room: { type: "table" } }'),
    });
    const say = (text) => tab.evaluate((text) => window.client.send("hello", text), text);
    const list = async (step) => {
      const start = `rooms ${step}: `;
      await say("list");
      await expect.poll(() => lines.join(), { timeout: 10_000 }).toContain(start);
      return JSON.parse(lines.find((line) => line.startsWith(start)).slice(start.length));
    };
    await tab.evaluate(() => window.hero.earn("work"));
    await say("lock");
    await until({ gold: 5 });
    const kept = { peerID: (await look()).peerID, gold: 5, counters: 1, heroes: 1 };
    const before = await list(1);
    expect(before).toMatchObject([
      before[1].id,
      { type: "hall" },
      { type: "table", players: 1, locked: true, metadata: { host: "ada" } },
    ]);

    await edit("server.ts", rooms(2));
    await until({ ...kept, step: 2 });
    expect(await tab.evaluate(() => window.client.has(window.hero))).toBe(true);
    expect(await list(2)).toEqual(before);

    await edit("server.ts", rooms(3, 'if (room) throw new Error("In a room");'));
    await expect.poll(() => lines.join("\n"), { timeout: 10_000 }).toMatch(/has failed.*\n.*In a room/);
    const runs = () => lines.filter((line) => line.includes("game server ready")).length;
    const runsBefore = runs();
    await edit("server.ts", "// Nothing is served.");
    await expect.poll(runs).toBeGreaterThan(runsBefore);
    await edit("server.ts", rooms(4));
    await until({ ...kept, step: 4 });

    // The page reloads, and asks by type for a room that is locked.
    await edit("game.ts", game('@sync(toClient) added = "new";'));
    await until({ ...kept, added: "new" });
    expect(await list(4)).toEqual(before);
    expect(lines.join()).not.toContain("left:");

    await say("end");
    await tab.waitForFunction(() => window.client.status === "closed");
    await expect.poll(() => lines.join()).toContain("left: room-gone");
  });

  test("an edit keeps variables and lobbies right, and says what it drops and where the game fails", async (context) => {
    const program = (
      step,
      { type = "table", title = "old", tick = "" } = {},
    ) => `import { World } from "synchronisable";
      import { Rooms } from "synchronisable/cluster";
      import { serve } from "synchronisable/node";
      import { classes, Counter, Hero, messages } from "./game.js";
      const rooms = new Rooms();
      rooms.define("${type}", {}, () => new World());
      rooms.define("hall", {}, () => new World());
      rooms.define("lobby", {}, (room) => {
        const world = new World({ classes, messages });
        let counter = world.spawn(new Counter());
        const hero = world.spawn(new Hero());
        room.onClose(rooms.watch({ type: "hall" }, ([hall]) => (hero.name = hall.metadata.title)));
        room.onClose(rooms.watch({ type: "${type}" }, (list) => (hero.gold = list.length)));
        world.on("tick", () => { counter.step = ${step}; ${tick} });
        world.handle("hello", () => {
          world.despawn(counter);
          counter = world.spawn(Object.assign(new Counter(), { count: 7 }));
          rooms.create("${type}");
        });
        return world;
      });
      await rooms.create("hall", { metadata: { title: "${title}" } });
      await serve(rooms, { path: "/play" });`;
    const { tab, until, edit, lines } = await startVite(context, {
      "src/server.ts": program(1),
      "src/page.ts": page.replace("{ classes, messages }", '{ classes, messages, room: { type: "lobby" } }'),
    });
    await tab.evaluate(() => window.client.send("hello", ""));
    await until({ count: 7, name: "old", gold: 1 });

    await edit("server.ts", program(2, { type: "board", title: "new" }));
    await until({ step: 2, count: 7, counters: 1, name: "new", gold: 0 });
    expect(lines.join()).toContain('The code has no room type "table" any more');

    await edit("server.ts", program(3, { tick: "slip();" }));
    await expect
      .poll(() => tab.evaluate(() => document.querySelector("vite-error-overlay")?.shadowRoot.textContent ?? ""))
      .toMatch(/slip is not defined.*server\.ts/s);
    const { time } = await tab.evaluate(() => ({ time: window.client.time }));
    await tab.waitForFunction((time) => window.client.time > time + 0.3, time);
    expect(lines.filter((line) => line.includes("listener threw"))).toHaveLength(1);
  });

  test("a game's own save is used, is not handed out, and is closed at Ctrl-C", async (context) => {
    const saving = `import { writeFileSync } from "node:fs";
      import { memoryStorage, persist, sqliteStorage } from "synchronisable/storage";
      ${server(1)}`
      .replace(
        "const counter = world.spawn(new Counter());",
        'let counter; world.on("create", () => (counter = world.spawn(new Counter()))); world.on("load", () => ([counter] = world.all(Counter)));',
      )
      .replace(/world.spawn\(new Secret.*/, "")
      .replace("peer.data.timer = () => {};", "")
      .replace(
        "await serve",
        `globalThis.memory ??= memoryStorage();
        for (const name of ["my world", "my world-wal"]) writeFileSync(name, "secret");
        sqliteStorage("my world");
        const write = (...values) => (writeFileSync("game.db", values.at(-1).progress ?? ""), globalThis.memory.write(...values));
        await persist(world, { storage: { ...globalThis.memory, write } });
        await serve`,
      );
    const { port, look, until, edit, folder, vite, exited } = await startVite(context, { "src/server.ts": saving });
    const { peerID } = await look();
    await edit("server.ts", saving.replace("step: 1", "step: 2"));
    await until({ peerID, step: 2, counters: 1, heroes: 1 });
    for (const path of [
      "game.db",
      "game.db?raw",
      "game%2Edb",
      `@fs${folder}/game.db`,
      "my%20world?raw",
      "my%20world-wal",
    ])
      expect((await fetch(`http://127.0.0.1:${port}/${path}`)).status).toBe(403);
    vite.kill("SIGINT");
    await exited;
    expect(JSON.parse(await readFile(join(folder, "game.db"), "utf8")).closed).toBe(true);
  });

  test("it adds lag, and the inspector shows both sides as text, to this machine alone", async (context) => {
    const { tab, port, lines } = await startVite(context, {}, { lagMs: 150 });
    await expect.poll(() => tab.evaluate(() => window.client.stats.roundTripMs)).toBeGreaterThanOrEqual(145);
    const listens = () =>
      tab.evaluate(() => [
        !!window.client.connection.session.frames.meter,
        !!window.client.connection.session.messageTap,
      ]);
    const show = async (name, text) => {
      await tab.getByRole("button", { name, exact: true }).click();
      await expect.poll(() => tab.locator("main").textContent(), { timeout: 10_000 }).toMatch(text);
      if (process.env.SCREENSHOTS) await tab.screenshot({ path: join(process.env.SCREENSHOTS, `inspect-${name}.png`) });
    };
    expect(await listens()).toEqual([false, false]);
    await show("Inspect", /Hero \d.*<img src=x/);
    await tab.evaluate(() => window.hero.earn("<b>work</b>"));
    await show("Messages", /received.*answer.*sent.*Hero.earn\(\).*"<b>work<\/b>"/);
    await show("Traffic", /Counter.count\d+ B\/s/);
    await show("Prediction", /Round trip1\d\d ms.*Corrected/);
    await show("Server", /Secret \d.*Hidden: .*code 41/);
    expect([await tab.locator("main img, main b").count(), await tab.evaluate(() => window.hacked)]).toEqual([
      0,
      undefined,
    ]);
    await tab.getByRole("button", { name: "Close" }).click();
    expect(await listens()).toEqual([false, false]);

    await expect(connect(`ws://127.0.0.1:${port}/elsewhere`)).rejects.toMatchObject({ code: "connect-failed" });
    await expect.poll(() => lines.join()).toContain('dialled "/elsewhere", but the game is served at /play');

    const statusFor = async (headers) => {
      const [response] = await once(
        request({ host: "127.0.0.1", port, path: "/__synchronisable", headers }).end(),
        "response",
      );
      return response.resume().statusCode;
    };
    const strangers = [
      { host: "192.168.0.5" },
      { "x-forwarded-for": "203.0.113.1" },
      { "sec-fetch-site": "same-site" },
      { origin: "http://localhost:1" },
    ];
    expect(await Promise.all([{}, ...strangers].map(statusFor))).toEqual([200, 403, 403, 403, 403]);
  });
});
