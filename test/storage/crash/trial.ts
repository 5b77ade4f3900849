import { deepStrictEqual, ok } from "node:assert";
import { connect } from "synchronisable";
import { start } from "../../support/program.js";
import { COINS_EACH, market, Parcel, PURSES } from "./market.js";

/** Kills a trading game at random moments, and checks what each next start finds. Returns how many answers there were. */
export async function killRepeatedly(program: string, target: string, kills: number): Promise<number> {
  const answered = Array(PURSES).fill(0);
  const seals = new Map<number, string>();
  const peerIDs = new Set<number>();
  const reused = [];
  let answers = 0;
  for (let round = 0; round <= kills; round++) {
    const server = start([process.execPath, program], { TARGET: target, LEASE_MS: 200 });
    try {
      const { url, coins, trades } = await server.printed("url");
      deepStrictEqual(coins, PURSES * COINS_EACH, `Coins were made or lost by kill ${round}`);
      ok(
        answered.every((count, i) => trades[i] >= count),
        `An answered trade was lost by kill ${round}`,
      );
      const client = await connect(url as string, { ...market, reconnect: false });
      if (peerIDs.size === peerIDs.add(client.peerID).size) reused.push(`peer ${client.peerID}`);
      client.each(Parcel, ({ objectID, seal }) => {
        if ((seals.get(objectID) ?? seal) !== seal) reused.push(`object ${objectID}`);
        seals.set(objectID, seal);
      });
      const lastAnswer = answers + 1 + Math.floor(Math.random() * 100);
      const trade = async (i: number) => {
        for (;;) {
          answered[i] = await client.request("trade", i);
          // Some way into the next commit, or the next tick.
          if (++answers === lastAnswer) setTimeout(() => server.child.kill("SIGKILL"), Math.random() * 15);
        }
      };
      await Promise.allSettled(answered.map((_, i) => trade(i)));
      ok(answers >= lastAnswer, `The game stopped answering: ${JSON.stringify(server.lines)}`);
      client.close();
    } finally {
      await server.kill();
    }
  }
  deepStrictEqual(reused, []);
  return answers;
}
