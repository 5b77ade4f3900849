import { message, Synchronisable, sync, t, toClient } from "synchronisable";

export const PURSES = 20;
export const COINS_EACH = 100;

export class Purse extends Synchronisable {
  @sync(toClient) coins = COINS_EACH;
  /** How many of its trades have run. */
  @sync(toClient) trades = 0;
}

/** Coins on their way from one purse to another. */
export class Parcel extends Synchronisable {
  @sync(toClient) coins = 0;
  /** No two parcels have the same. */
  @sync(toClient) seal = "";
}

/** A trade names a purse, and is answered with its count of trades. */
export const market = {
  classes: { Purse, Parcel },
  messages: { trade: message(t.int(), t.int()), hoard: message(t.int(), t.int()) },
};
