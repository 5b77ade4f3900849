import type { Synchronisable } from "synchronisable";
import type { Arena, Player } from "./arena.js";
import { Bullet, Chest, Drawing, Flare, Ledger, TICK_RATE, Tree } from "./game.js";

export interface Scene {
  /** `size` is 1 or 10. */
  label(size: number): string;
  /** Adds what is there in both halves, and returns what starts the trouble. */
  prepare(arena: Arena, size: number): () => void;
}

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, i) => make(i));
const count = (number: number): string => number.toLocaleString("en-US");
const plant = ({ world }: Arena, trees: number): Tree[] => times(trees, () => world.spawn(new Tree()));
const ready = ({ client }: Player): boolean => client.status === "connected";

function drawings(strokes: number, points: number): Scene["prepare"] {
  return (arena, size) => {
    const { world, clock } = arena;
    const artists = times(size, () => arena.connect());
    const picture = times(strokes, () => times(points, () => ({ x: 0, y: 0 })));
    return () => {
      // Room is made for more, so that the limit on what is stored does not end the trouble.
      arena.every(TICK_RATE, () => {
        for (const drawing of world.all(Drawing)) clock.after(1000, () => world.despawn(drawing));
      });
      for (const { client } of artists) {
        arena.every(6, () => client.spawn(Object.assign(new Drawing(), { strokes: picture })).catch(() => {}));
      }
    };
  };
}

function explosions(make: () => Synchronisable & { explode(): void }, perSecond: number): Scene["prepare"] {
  return (arena, size) => {
    const { world } = arena;
    const { network } = arena.connect();
    let flying: ReturnType<typeof make>[] = [];
    world.on("tick", () => {
      for (const each of flying) {
        each.explode();
        world.despawn(each);
      }
      flying = times((size * perSecond) / TICK_RATE, () => world.spawn(make()));
    });
    return () => {
      network.offline = true;
      network.cut();
    };
  };
}

function logins(address: string): Scene["prepare"] {
  return (arena, size) => {
    plant(arena, 5000 * size);
    return () => {
      let player = arena.connect({ address });
      arena.every(1, () => {
        if (player.client.status === "connecting") return;
        player.network.cut();
        player.client.close();
        player = arena.connect({ address });
      });
    };
  };
}

export const scenes: Record<string, Scene> = {
  "huge-drawings": {
    label: (size) => `${size} spawning drawings of 24 × 4,096 points`,
    prepare: drawings(24, 4096),
  },
  drawings: {
    label: (size) => `${size} spawning drawings of 5,400 points, the most allowed`,
    prepare: drawings(2, 2700),
  },
  chat: {
    label: (size) => `${size} sending 360 lines of chat a second`,
    prepare(arena, size) {
      const talkers = times(size, () => arena.connect());
      const talk = (): void => {
        for (const { client } of talkers.filter(ready)) times(12, () => client.send("chat", "x".repeat(200)));
      };
      return () => arena.every(1, talk);
    },
  },
  flood: {
    label: (size) => `1 sending ${count(5000 * size)} messages at once`,
    prepare(arena, size) {
      const { client } = arena.connect();
      return () => times(5000 * size, () => client.send("steer", 1));
    },
  },
  lag: {
    label: (size) => `1 lagging for 2.4 s, and a map of ${count(10_000 * size)} that is edited`,
    prepare(arena, size) {
      const { scores } = arena.world.spawn(new Ledger());
      for (let key = 0; key < 10_000 * size; key++) scores.set(key, key);
      arena.world.on("tick", () => scores.set(arena.world.tickNumber, -1));
      const { network } = arena.connect();
      return () => {
        network.stall();
        arena.clock.after(2400, () => network.unstall());
      };
    },
  },
  bullets: {
    label: (size) => `1 dropping, among ${count(2000 * size)} explosions a second in views`,
    prepare: explosions(() => new Bullet(), 2000),
  },
  flares: {
    label: (size) => `1 dropping, among ${count(200 * size)} explosions a second that all see`,
    prepare: explosions(() => new Flare(), 200),
  },
  crowd: {
    label: (size) => `500 logging in at once, to ${count(5000 * size)} more objects`,
    prepare(arena, size) {
      plant(arena, 5000 * size);
      // Each leaves once it is in, as five times the players would be five times the work.
      return () => times(500, () => arena.connect()).map(({ client }) => client.ready.then(() => client.close()));
    },
  },
  logins: {
    label: (size) => `1 logging in again and again, to ${count(5000 * size)} more objects`,
    prepare: logins("203.0.113.7"),
  },
  "proxied-logins": {
    label: (size) => `the same with no address to tell it by, to ${count(5000 * size)}`,
    prepare: logins("127.0.0.1"),
  },
  budget: {
    label: (size) => `1 joining under a budget of 20 KB/s, to ${count(5000 * size)} more objects`,
    prepare(arena, size) {
      plant(arena, 5000 * size);
      return () => {
        arena.world.on("join", (peer) => Object.assign(peer, { bytesPerSecond: 20_000 }));
        arena.connect();
      };
    },
  },
  slow: {
    label: (size) => `1 joining at 3 KB/s, to ${count(5000 * size)} more objects`,
    prepare(arena, size) {
      plant(arena, 5000 * size);
      return () => arena.connect({ bandwidth: 3000 });
    },
  },
  despawn: {
    label: (size) => `despawning ${count(10_000 * size)} with a private field, against spawning them`,
    prepare({ world, clock }, size) {
      let chests: Chest[] = [];
      const onTick = (run: () => void): void => {
        const stop = world.on("tick", () => {
          stop();
          run();
        });
      };
      const fill = (): void => {
        const owners = [...world.peers];
        chests = times(10_000 * size, (i) => world.spawn(new Chest(), { owner: owners[i % owners.length] }));
      };
      clock.after(8000, () => onTick(fill));
      return () => onTick(() => chests.splice(0).map((chest) => world.despawn(chest)));
    },
  },
};
