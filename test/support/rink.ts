import { Motion, predicted, predictedSet, rpc, Synchronisable, sync, t, toClient } from "../../src/index.js";
import { play } from "./game.js";

const place = t.fixed(0.01);
const smooth = { smooth: "interpolate" } as const;

export class Skater extends Synchronisable {
  @sync(toClient, place, smooth) x = 0;
  @sync(toClient, t.int()) shots = 0;
  @sync(toClient, t.int()) gems = 0;
  @sync(toClient, t.int()) ammo = 1e6;
  @sync(toClient, t.int()) steps = 0;
  effects = 0;
  bangs = 0;

  @predicted(t.struct({ move: t.fixed(0.1, { min: -1, max: 1 }), fire: t.press(), aim: t.int() }), {
    idle: { move: 0 },
    secret: ["aim"],
  })
  skate({ move, fire }, { dt, once, spawn }) {
    this.steps++;
    this.x += move * 90 * dt;
    if (!fire || this.ammo === 0) return;
    this.ammo--;
    spawn(new Shot(this.x, ++this.shots));
    once(() => {
      this.effects++;
      this.bang();
    });
  }

  @rpc(toClient) bang() {
    this.bangs++;
  }
}

export class Puck extends Synchronisable {
  @sync(toClient, place, smooth) x = 30;
  @sync(toClient, place) speed = 0;
}

export class Shot extends Synchronisable {
  @sync(toClient, place, smooth) x = 0;
  @sync(toClient, t.int()) number = 0;
  @sync(toClient, t.int()) age = 0;
  created = 0;
  destroyed = 0;

  constructor(x = 0, number = 0) {
    super();
    this.x = x;
    this.number = number;
  }

  override create() {
    this.created++;
  }

  override destroy() {
    this.destroyed++;
  }
}

export class Gem extends Synchronisable {
  @sync(toClient, place) x = 0;
}

export const classes = { Skater, Puck, Shot, Gem };

export const rink = predictedSet({
  classes: [Skater, Puck, Shot, Gem],
  step(members, { dt, despawn }) {
    const skaters = members.filter((member) => member instanceof Skater);
    for (const member of members) {
      if (member instanceof Puck) {
        member.x += member.speed * dt;
        member.speed *= 0.93;
        for (const { x } of skaters) if (Math.abs(member.x - x) < 10) member.speed = Math.sign(member.x - x) * 140;
      } else if (member instanceof Shot) {
        member.x += 300 * dt;
        if (++member.age > 75) despawn(member);
      } else if (member instanceof Gem) {
        const finder = skaters.find(({ x }) => Math.abs(member.x - x) < 5);
        if (finder) finder.gems++;
        if (finder) despawn(member);
      }
    }
  },
});

/** A round trip of 120 ms on average, which varies by 30 each way. */
export const LINK = { delay: 45, jitter: 30 };

export function playRink(options = {}) {
  const game = play({ classes, predict: rink, ...LINK, ...options });
  async function skater(x = 0, joinOptions = {}) {
    const player = await game.join(joinOptions);
    const actual = game.world.spawn(Object.assign(new Skater(), { x }), { owner: player.peer });
    while (!player.see(actual)) await game.tick();
    const motion = new Motion(player.client);
    const keys = { move: 0, presses: 0, aim: 0 };
    const mine = player.see(actual);
    motion.predict(rink);
    const stop = motion.control(mine, () => ({
      move: keys.move,
      aim: keys.aim,
      fire: keys.presses > 0 && keys.presses-- > 0,
    }));
    await game.tick(45);
    const before = motion.stats;
    /** What has been counted since it had settled in. */
    const since = (name) => motion.stats[name] - before[name];
    return Object.assign(player, { actual, motion, keys, mine, stop, since });
  }
  return { ...game, skater };
}
