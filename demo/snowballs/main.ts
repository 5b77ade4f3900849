import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { runGame, worldOptions } from "./server/game.js";
import { login } from "./server/login.js";
import { createSite } from "./server/site.js";
import { SOCKET_PATH } from "./shared/rules.js";

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

function wholeNumber(name: string, fallback: number, max: number): number {
  const text = process.env[name];
  if (!text) return fallback;
  if (!/^\d+$/.test(text) || Number(text) > max) fail(`${name} must be a whole number from 0 to ${max}.`);
  return Number(text);
}

const host = process.env.HOST || "localhost";
const port = wholeNumber("PORT", 8080, 65_535);
const bots = wholeNumber("BOTS", 250, 2000);
const awaySeconds = wholeNumber("AWAY_SECONDS", 20, 3600);

const site = await createSite();
await once(site.listen(port, host), "listening").catch((error: Error) =>
  fail(`${error.message}\nChoose another PORT or HOST; PORT=0 picks a free port.`),
);
const world = new World({ ...worldOptions, ...login, limits: { resumeMs: awaySeconds * 1000 } });
runGame(world, bots);
await serve(world, { server: site, path: SOCKET_PATH });

const address = `http://${host.includes(":") ? `[${host}]` : host}:${(site.address() as AddressInfo).port}`;
console.log(`Snowballs is running at ${address}\nEach tab that opens it is a player.`);
