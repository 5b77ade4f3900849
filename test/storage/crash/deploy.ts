import { deepStrictEqual, ok } from "node:assert";
import { once } from "node:events";
import { connect } from "synchronisable";
import { type Running, start } from "../../support/program.js";
import { market, Purse } from "./market.js";

const SEATS = 4;

/**
 * Has bots trade in rooms of four while every game process is replaced in turn, and then one is killed. They dial a process
 * without rooms. Returns the longest time that any went without a frame, in each case.
 */
export async function deployAndKill(
  program: string,
  env: { REDIS: string; POSTGRES: string; LEASE_MS: number },
  count: number,
) {
  const all: Running[] = [];
  const bots = [];
  const launch = async (GAMES = 1) => {
    const site = start([process.execPath, program], { ...env, GAMES });
    all.push(site);
    return Object.assign(site, { url: (await site.printed("url")).url as string });
  };
  /** Resolves once every bot has had so many more answers. */
  const trades = (more: number) => Promise.all(bots.map((bot) => bot.reach(bot.answered + more)));
  const longestGap = () => Math.max(...bots.map((bot) => bot.takeGap()));
  try {
    const sites = [await launch(), await launch()];
    const door = await launch(0);
    for (let i = 0; i < count; i++) bots.push(await playBot(door.url, i));
    await trades(3);
    longestGap();
    for (const i of [0, 1]) {
      const old = sites[i];
      sites[i] = await launch();
      old.child.stdin.write("drain\n");
      await once(old.child, "exit");
      await trades(3);
    }
    const deployGapMs = longestGap();
    await sites[0].kill();
    await trades(3);
    const killGapMs = longestGap();
    deepStrictEqual(
      bots.flatMap((bot) => bot.faults),
      [],
    );
    deepStrictEqual(
      all.flatMap(({ lines }) => lines.filter((line) => line.error)),
      [],
    );
    ok(bots.every(({ restarts }) => restarts > 0) && killGapMs > deployGapMs, "Some room was never moved");
    return { deployGapMs, killGapMs };
  } finally {
    for (const bot of bots) bot.client.close();
    await Promise.all(all.map((site) => site.kill()));
  }
}

async function playBot(url: string, index: number) {
  const client = await connect(url, {
    ...market,
    auth: index,
    room: { type: "market", key: String(Math.floor(index / SEATS)) },
  });
  const [purse] = client.owned(Purse);
  let [frameAt, gapMs, frames] = [performance.now(), 0, 0];
  let awaited: [count: number, resolve: () => void] | undefined;
  const bot = {
    client,
    answered: 0,
    restarts: 0,
    faults: [],
    reach: (count: number) => new Promise<void>((resolve) => (awaited = [count, resolve])),
    takeGap() {
      const longest = gapMs;
      gapMs = 0;
      return longest;
    },
  };
  client.on("status", (status, reason) => {
    if (reason?.code === "restarted") bot.restarts++;
    else if (status !== "reconnecting" && reason && reason.code !== "closed")
      bot.faults.push(`Bot ${index}: ${reason.code}`);
    if (status === "closed") awaited?.[1]();
  });
  client.on("update", () => {
    gapMs = Math.max(gapMs, performance.now() - frameAt);
    frameAt = performance.now();
    if (!client.has(purse) || purse.trades < bot.answered)
      bot.faults.push(`Bot ${index} has lost its purse, or a trade`);
    if ((frames++ + index) % 15 !== 0) return;
    client.request("trade", 0).then(
      (answered) => {
        bot.answered = answered;
        if (awaited && answered >= awaited[0]) awaited[1]();
      },
      () => {},
    );
  });
  return bot;
}
