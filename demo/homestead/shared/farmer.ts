import { bidirectional, Synchronisable, saved, sync, t, toClient } from "synchronisable";
import { Container } from "./container.js";
import { tileNumber, WIDTH } from "./land.js";

export const NAME_LENGTH = 12;

/** An account and its figure on the map. */
export class Farmer extends Synchronisable {
  @sync(toClient) name = "";
  @sync(toClient, { saved: false }) present = false;
  /** Where a farmer stands gives no advantage, so the page is trusted with it. */
  @sync(bidirectional, tileNumber) tile = 7 * WIDTH + 9;
  @sync(
    toClient,
    t.ref(() => Container),
  )
  pack: Container | null = null;
  @saved() secretHash = "";
}
