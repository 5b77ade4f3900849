// `KILLS=200 npm run crash`: kills a trading game so often on each database, and then deploys under `BOTS=200` players.
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { launchPostgres } from "../../support/postgres-server.js";
import { bundleProgram } from "../../support/program.js";
import { launchRedis } from "../../support/redis-server.js";
import { deployAndKill } from "./deploy.js";
import { killRepeatedly } from "./trial.js";

const kills = Number(process.env.KILLS ?? 200);
const program = bundleProgram("test/storage/crash/server.ts");
const site = bundleProgram("test/storage/crash/site.ts", dirname(program));
const redis = await launchRedis();
const postgres = await launchPostgres();
try {
  const targets = { SQLite: join(dirname(program), "game.db"), PostgreSQL: await postgres.database() };
  const report = async ([name, target]) =>
    console.log(
      `${name}: ${kills} kills, ${await killRepeatedly(program, target, kills)} answers, nothing made, lost or reused`,
    );
  await Promise.all(Object.entries(targets).map(report));
  const bots = Number(process.env.BOTS ?? 200);
  const env = { REDIS: redis.url, POSTGRES: await postgres.database(), LEASE_MS: 6000 };
  const gaps = bots > 0 && (await deployAndKill(site, env, bots));
  if (gaps)
    console.log(
      `${bots} bots, no room lost. Longest pause: ${Math.round(gaps.deployGapMs)} ms in a deploy, ${Math.round(gaps.killGapMs)} ms after a kill`,
    );
} finally {
  await Promise.all([postgres.remove(), redis.stop()]);
  rmSync(dirname(program), { recursive: true });
}
