import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, message, Synchronisable, sync, t, toClient, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { persist, postgresStorage, type SaveStorage, sqliteStorage } from "synchronisable/storage";
import { launchPostgres, query } from "../../test/support/postgres-server.js";
import { respond } from "../harness/child.js";
import { median } from "../harness/meter.js";
import type { Figures } from "../harness/suite.js";
import { Scene } from "../scene/scene.js";
import { classes, fail } from "../views/our-world.js";

export interface Options {
  database: "sqlite" | "postgres";
}

const COMMITS = 60;

async function openUnits(
  storage: SaveStorage,
  key: string,
  scene?: Scene,
): Promise<[World, Awaited<ReturnType<typeof persist>>]> {
  const world = new World({ classes });
  world.on("error", fail);
  world.on("create", () => scene?.units.forEach((unit) => void world.spawn(Object.assign(new classes.Unit(), unit))));
  return [world, await persist(world, { storage, key })];
}

async function measureCommits(storage: SaveStorage, size: () => Promise<number>): Promise<Figures> {
  const scene = new Scene({ objects: 10_000, moving: 1 });
  const [world, save] = await openUnits(storage, "moving", scene);
  const objects = [...world.all(classes.Unit)];
  const [pauses, commits, sizes]: number[][] = [[], [], []];
  for (let i = 1; i <= COMMITS; i++) {
    scene.step();
    scene.write(objects);
    world.tick();
    const startedAt = performance.now();
    const stored = save.flush();
    // The commit is taken, and handed to the other thread, as soon as this yields.
    await null;
    pauses.push(performance.now() - startedAt);
    await stored;
    commits.push(performance.now() - startedAt);
    if (i % (COMMITS / 2) === 0) sizes.push(await size());
  }
  await save.close();
  return { pause: median(pauses), commit: median(commits), growth: 100 * (sizes[1] / sizes[0] - 1) };
}

async function measureLoad(storage: SaveStorage): Promise<Figures> {
  await (await openUnits(storage, "large", new Scene({ objects: 100_000, moving: 1 })))[1].close();
  const startedAt = performance.now();
  const [world, save] = await openUnits(storage, "large");
  const load = performance.now() - startedAt;
  if (world.all(classes.Unit).size !== 100_000) throw new Error("Objects are missing");
  await save.close();
  return { load };
}

class Till extends Synchronisable {
  @sync(toClient, t.int()) coins = 0;
}

async function measureAnswers(storage: SaveStorage): Promise<Figures> {
  const shared = {
    classes: { Till },
    messages: { durable: message(undefined, t.int()), plain: message(undefined, t.int(), { durable: false }) },
  };
  const world = new World(shared);
  world.on("error", fail);
  world.on("join", (peer) => world.spawn(new Till(), { owner: peer, audience: "owner" }));
  for (const name of ["durable", "plain"] as const)
    world.handle(name, (_, peer) => ++world.ownedBy(peer, Till)[0].coins);
  await persist(world, { storage, key: "small" });
  const server = await serve(world, { port: 0 });
  const clients = await Promise.all(Array.from({ length: 100 }, () => connect(server.url, shared)));
  const figures: Figures = {};
  for (const name of ["plain", "durable"] as const) {
    const waits: number[] = [];
    for (let i = 0; i < 30; i++) {
      const startedAt = performance.now();
      await clients[0].request(name);
      waits.push(performance.now() - startedAt);
    }
    figures[name] = median(waits);
  }
  const [startedAt, each] = [performance.now(), 45];
  await Promise.all(
    [...clients, ...clients].map(async (client) => {
      for (let i = 0; i < each; i++) await client.request("durable");
    }),
  );
  figures.rate = (2 * clients.length * each * 1000) / (performance.now() - startedAt);
  for (const client of clients) client.close();
  await server.close();
  return figures;
}

await respond(async ({ database }: Options) => {
  const folder = mkdtempSync(join(tmpdir(), "saving-"));
  const file = join(folder, "game.db");
  const postgres = database === "postgres" ? await launchPostgres() : undefined;
  const url = await postgres?.database();
  const storage = url ? postgresStorage(url) : sqliteStorage(file);
  const size = async (): Promise<number> =>
    url
      ? Number((await query(url, "SELECT pg_total_relation_size('synchronisable_objects')"))[0][0])
      : statSync(file).size + statSync(`${file}-wal`).size;
  try {
    return {
      ...(await measureCommits(storage, size)),
      ...(await measureLoad(storage)),
      ...(await measureAnswers(storage)),
    };
  } finally {
    await storage.close();
    await postgres?.remove();
    rmSync(folder, { recursive: true });
  }
});
