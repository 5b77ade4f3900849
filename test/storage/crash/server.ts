// A program: the trading game, on the file or URL in TARGET. It prints its URL and what it has loaded, and each error.
import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { persist, postgresStorage, sqliteStorage } from "synchronisable/storage";
import { market, Parcel, PURSES, Purse } from "./market.js";

const { TARGET = "", LEASE_MS = 6000 } = process.env;
const print = (line: object) => console.log(JSON.stringify(line));
const world = new World({ ...market, tickRate: 100 });
const purse = (i: number) => [...world.all(Purse)][i];
world.on("error", ({ code, message }) => print({ [code]: message }));
world.on("create", () => Array.from({ length: PURSES }, () => world.spawn(new Purse())));
world.handle("trade", (i) => {
  const coins = Math.ceil(purse(i).coins * Math.random() * 0.5);
  purse(i).coins -= coins;
  Object.assign(world.spawn(new Parcel(), { parent: purse(Math.floor(Math.random() * PURSES)) }), {
    coins,
    seal: crypto.randomUUID(),
  });
  return ++purse(i).trades;
});
world.handle("hoard", (bytes) => {
  Object.assign(world.spawn(new Parcel(), { audience: "owner" }), { seal: "x".repeat(bytes) });
  return bytes;
});
world.on("tick", () => {
  for (const parcel of world.all(Parcel)) {
    const to = world.parentOf(parcel) as Purse | null;
    if (!to || Math.random() > 0.1) continue;
    to.coins += parcel.coins;
    world.despawn(parcel);
  }
});
try {
  const storage = TARGET.startsWith("postgres:") ? postgresStorage(TARGET) : sqliteStorage(TARGET);
  await persist(world, { storage, leaseMs: Number(LEASE_MS), restartResumeMs: 0 });
  const coins = [...world.all(Purse), ...world.all(Parcel)].reduce((sum, each) => sum + each.coins, 0);
  const trades = Array.from(world.all(Purse), (each) => each.trades);
  print({ url: (await serve(world, { port: 0 })).url, coins, trades, parcels: world.all(Parcel).size });
} catch (error) {
  print({ failed: error.code, message: error.message });
}
