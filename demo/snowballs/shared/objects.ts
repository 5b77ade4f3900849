// Everything that crosses the network is declared in this file and in messages.ts.
import { bidirectional, rpc, Synchronisable, sync, t, toClient, toServer, type ValueOf } from "synchronisable";
import { MAX_AMMO, MAX_NAME_LENGTH, MAX_SIGHT, MAX_WARMTH, ROUND_TIME } from "./rules.js";
import { tidy } from "./text.js";

const coordinate = t.fixed(0.25);
const sight = t.fixed(10, { min: 0, max: MAX_SIGHT });
const axis = t.fixed(0.1, { min: -1, max: 1 });

/** Refuses a blank name. */
function cleanName(name: string, previous: string): string {
  return tidy(name) || previous;
}

export class Player extends Synchronisable {
  // What the owner wishes. The server decides what comes of it, and other players never see it.
  @sync(toServer, axis) walkX = 0;
  @sync(toServer, axis) walkY = 0;
  /** A count, as a flag would miss a click that starts and ends between two ticks. */
  @sync(toServer, t.int()) throwsAsked = 0;
  /** Half the size of the area that the page wants to be sent. */
  @sync(toServer, sight) sightX = 600;
  @sync(toServer, sight) sightY = 600;

  // What the owner chooses and everyone sees.
  @sync(bidirectional, t.angle(8)) aim = 0;
  @sync(bidirectional, t.string({ max: MAX_NAME_LENGTH }), { validate: cleanName }) name = "";

  // What the server decides.
  @sync(toClient, coordinate) x = 0;
  @sync(toClient, coordinate) y = 0;
  @sync(toClient) colour = 0;
  @sync(toClient) isBot = false;
  @sync(toClient) score = 0;
  @sync(toClient) warmth = MAX_WARMTH;
  @sync(toClient) shielded = false;
  /** The connection is down, and may come back. */
  @sync(toClient) away = false;
  @sync(
    toClient,
    t.ref(() => Player),
  )
  frozenBy: Player | null = null;

  /** Never sent to opponents, so not even a modified page can tell who has run out. */
  @sync(toClient, { audience: "owner" }) ammo = MAX_AMMO;

  /** Fills the pockets at once, and tells how many snowballs that took. The body is in the server's subclass. */
  @rpc(toServer, [], { returns: t.int() })
  async scoop(): Promise<number> {
    return 0;
  }

  get frozen(): boolean {
    return this.warmth === 0;
  }
}

export class Snowball extends Synchronisable {
  @sync(toClient, coordinate) x = 0;
  @sync(toClient, coordinate) y = 0;
  @sync(toClient, t.angle(8)) heading = 0;
  @sync(toClient) colour = 0;
}

const leader = t.struct({
  objectID: t.int(),
  name: t.string(),
  colour: t.int(),
  score: t.int(),
  isBot: t.boolean(),
  away: t.boolean(),
});
export type Leader = ValueOf<typeof leader>;

/** Sent to everyone, wherever they are. It holds copies, as a reference to a far player would read null. */
export class Leaderboard extends Synchronisable {
  @sync(toClient, t.array(leader)) leaders: Leader[] = [];
  @sync(toClient) playerCount = 0;
}

export class Round extends Synchronisable {
  @sync(toClient) secondsLeft = ROUND_TIME;
  @sync(toClient) over = false;
  /** Empty after a draw. */
  @sync(toClient) winnerName = "";
  @sync(toClient) winnerID = 0;
}

export const classes = { Player, Snowball, Leaderboard, Round };
