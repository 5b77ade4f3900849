// Everything that crosses the network is declared in this file and in messages.ts.
import {
  bidirectional,
  predicted,
  rpc,
  type Step,
  Synchronisable,
  sync,
  t,
  toClient,
  toServer,
  type ValueOf,
} from "synchronisable";
import { MAX_AMMO, MAX_NAME_LENGTH, MAX_SIGHT, MAX_WARMTH, PACK_TIME, ROUND_TIME, THROW_TIME } from "./rules.js";
import { tidy } from "./text.js";
import { walk } from "./walk.js";

const coordinate = t.fixed(0.25);
const sight = t.fixed(10, { min: 0, max: MAX_SIGHT });
const axis = t.fixed(0.1, { min: -1, max: 1 });
const angle = t.angle(10);

const input = t.struct({ walkX: axis, walkY: axis, aim: angle, throwing: t.boolean() });
/** What a player wants in one tick. */
export type Input = ValueOf<typeof input>;

/** Refuses a blank name. */
function cleanName(name: string, previous: string): string {
  return tidy(name) || previous;
}

export class Player extends Synchronisable {
  // What the owner asks for. Other players never see it.
  /** Whether throws are judged by what the thrower saw. A real game would not make this a choice. */
  @sync(toServer) compensated = true;
  /** Half the size of the area that the page wants to be sent. */
  @sync(toServer, sight) sightX = 600;
  @sync(toServer, sight) sightY = 600;

  // What the owner chooses and everyone sees.
  @sync(bidirectional, t.string({ max: MAX_NAME_LENGTH }), { validate: cleanName }) name = "";

  // What the server decides.
  @sync(toClient, coordinate, { smooth: "interpolate" }) x = 0;
  @sync(toClient, coordinate, { smooth: "interpolate" }) y = 0;
  @sync(toClient, angle, { smooth: "interpolate" }) aim = 0;
  @sync(toClient) colour = 0;
  @sync(toClient) isBot = false;
  @sync(toClient) score = 0;
  @sync(toClient) warmth = MAX_WARMTH;
  @sync(toClient) shielded = false;
  /** Their page is silent, and may come back. Snowballs pass through them meanwhile. */
  @sync(toClient) away = false;
  @sync(
    toClient,
    t.ref(() => Player),
  )
  frozenBy: Player | null = null;

  /** Never sent to opponents, so not even a modified page can tell who has run out. */
  @sync(toClient, { audience: "owner" }) ammo = MAX_AMMO;
  /** Counted in steps, and synced, so that the owner can replay them. */
  @sync(toClient, t.int(), { audience: "owner" }) untilThrow = 0;
  @sync(toClient, t.int(), { audience: "owner" }) untilPacked = 0;

  /** Runs on the server, and ahead of it on the owner's page. */
  @predicted(input)
  step({ walkX, walkY, aim, throwing }: Input, { dt, spawn }: Step): void {
    if (this.frozen) return;
    this.aim = aim;
    walk(this, walkX, walkY, dt);
    if (this.untilThrow > 0) this.untilThrow--;
    if (throwing && this.untilThrow === 0 && this.ammo > 0) {
      this.ammo--;
      this.untilThrow = Math.round(THROW_TIME / dt);
      this.untilPacked = Math.round(PACK_TIME / dt);
      this.shielded = false;
      spawn(Object.assign(new Snowball(), { x: this.x, y: this.y, heading: aim, colour: this.colour, thrower: this }));
    } else if (this.ammo < MAX_AMMO && --this.untilPacked <= 0) {
      this.ammo++;
      this.untilPacked = Math.round(PACK_TIME / dt);
    }
  }

  /** Fills the pockets at once, and tells how many snowballs that took. The body is in the server's subclass. */
  @rpc(toServer, [], { returns: t.int() })
  async scoop(): Promise<number> {
    return 0;
  }

  get frozen(): boolean {
    return this.warmth === 0;
  }
}

/** Where the server has a player, for the owner alone, whose own copy of the player runs ahead. */
export class Ghost extends Synchronisable {
  @sync(toClient, coordinate, { smooth: "interpolate" }) x = 0;
  @sync(toClient, coordinate, { smooth: "interpolate" }) y = 0;
}

export class Snowball extends Synchronisable {
  @sync(toClient, coordinate, { smooth: "reckon-linear" }) x = 0;
  @sync(toClient, coordinate, { smooth: "reckon-linear" }) y = 0;
  @sync(toClient, angle) heading = 0;
  @sync(toClient) colour = 0;
  /** Not sent: only a side that ran the throw knows it. */
  thrower: Player | null = null;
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

export const classes = { Player, Ghost, Snowball, Leaderboard, Round };
