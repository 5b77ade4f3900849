import { respond } from "../harness/child.js";
import { liveBytes } from "../harness/heap.js";
import type { Figures } from "../harness/suite.js";
import { Arena } from "./arena.js";
import { TICK_RATE } from "./game.js";
import { scenes } from "./scenes.js";

const HONEST = 100;
const WARM_SECONDS = 6;
const SECONDS = 12;

/** The worst of a half, and the most memory in use at four moments of it. */
async function half(arena: Arena): Promise<{ tickMs: number; gapMs: number; megabytes: number }> {
  const worst = { tickMs: 0, gapMs: 0, megabytes: 0 };
  for (let quarter = 0; quarter < 4; quarter++) {
    const { tickMs, gapMs } = await arena.play(SECONDS / 4);
    worst.tickMs = Math.max(worst.tickMs, tickMs);
    worst.gapMs = Math.max(worst.gapMs, gapMs);
    worst.megabytes = Math.max(worst.megabytes, (await liveBytes()) / 2 ** 20);
  }
  return worst;
}

async function measure({ scene, size }: { scene: string; size: number }): Promise<Figures> {
  const arena = new Arena();
  const honest = Array.from({ length: HONEST }, () => arena.connect({ honest: true }).client);
  const startTrouble = scenes[scene].prepare(arena, size);
  for (const client of honest) {
    arena.every(1, () => client.status === "connected" && client.send("steer", Math.random() * 6));
    arena.every(10 * TICK_RATE, () => client.status === "connected" && client.send("chat", "Good game"));
  }
  await arena.play(WARM_SECONDS);
  for (const client of honest) {
    if (client.status !== "connected") throw new Error("An honest player has not got in");
    client.on("status", (status, reason) => {
      console.error(`An honest player is ${status}: ${reason?.message}`);
      process.exit(1);
    });
  }
  const before = await half(arena);
  startTrouble();
  const after = await half(arena);
  return {
    tick: before.tickMs,
    tickWith: after.tickMs,
    gap: before.gapMs,
    gapWith: after.gapMs,
    memory: before.megabytes,
    memoryWith: after.megabytes,
  };
}

await respond(measure);
