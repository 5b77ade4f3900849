import { deepStrictEqual } from "node:assert";
import { allocationGauge } from "../harness/heap.js";
import { type Costs, Meter, median } from "../harness/meter.js";
import { seededRandom } from "../harness/random.js";
import type { Figures } from "../harness/suite.js";

export type Kind = "structs" | "queue" | "tiles" | "numbers" | "fractions" | "points" | "set" | "scores" | "large";

export interface Trial {
  kind: Kind;
  /** Leaves the collection alone. */
  idle?: boolean;
}

export interface Item {
  x: number;
  y: number;
  hp: number;
}

/** One collection on a server, and one client that has it. */
export interface Game {
  collection: unknown;
  replica(): unknown;
  runServer(): void;
  /** Returns the number of bytes that it took in. */
  runClient(): number;
}

/** `contents` is a native collection. */
export type Library = (kind: Kind, contents: unknown) => Game | Promise<Game>;

const SIZE = 1000;
const LARGE = 100_000;
const TILES = 128 * 128;
const WARM_UP = 1000;
const SAMPLES = 200;

const random = seededRandom(1);
const below = (limit: number): number => Math.floor(random() * limit);
/** Exact in single precision, so that the replica can be compared with the original. */
const fraction = (): number => below(4000) / 4 + 0.125;
const item = (): Item => ({ x: fraction(), y: fraction(), hp: below(256) });
const many = <T>(make: (index: number) => T): T[] => Array.from({ length: SIZE }, (_, index) => make(index));

const CONTENTS: Record<Kind, () => unknown> = {
  structs: () => new Map(many((index) => [`e${index}`, item()])),
  queue: () => many(() => below(65_536)),
  tiles: () => Uint8Array.from({ length: TILES }, () => below(16)),
  numbers: () => many(() => below(65_536)),
  fractions: () => many(fraction),
  points: () => many(item),
  set: () => new Set(many((index) => index)),
  scores: () => new Map(many((index) => [`e${index}`, fraction()])),
  large: () => new Map(Array.from({ length: LARGE }, (_, index) => [`e${index}`, fraction()])),
};

const KEYS = many((index) => `e${index}`);

function edit(kind: Kind, collection: unknown): void {
  const list = collection as number[];
  if (kind === "queue") {
    list.shift();
    list.push(below(65_536));
  } else if (kind === "tiles") {
    for (let i = 0; i < 5; i++) list[below(TILES)] = below(16);
  } else if (kind === "scores" || kind === "large") {
    const scores = collection as Map<string, number>;
    scores.set(`e${below(scores.size)}`, fraction());
  } else {
    for (let i = 0; i < SIZE; i += 10) {
      const edited = (collection as Map<string, Item>).get(KEYS[i + below(10)]) as Item;
      edited.x = fraction();
      edited.y = fraction();
    }
  }
}

function valuesOf(collection: unknown): unknown[] {
  const values = [...(collection as Set<number | Item>).values()];
  return values.map((value) => (typeof value === "number" ? value : [value.x, value.y, value.hp]));
}

export async function measure(library: Library, { kind, idle }: Trial, longer: number): Promise<Figures> {
  const game = await library(kind, CONTENTS[kind]());
  const runServer = (): void => {
    if (!idle) edit(kind, game.collection);
    game.runServer();
  };
  const play = (ticks: number, meter: Meter): Costs[] =>
    Array.from({ length: ticks }, () => {
      let bytes = 0;
      meter.charge("server", runServer);
      meter.charge("client", () => {
        bytes = game.runClient();
      });
      return { ...meter.take(), bytes };
    });
  const count = Math.ceil(SAMPLES * longer);
  play(WARM_UP, new Meter());
  const samples = play(count, new Meter());
  const garbage = median(play(count, new Meter(allocationGauge())).map(({ server }) => server));
  deepStrictEqual(valuesOf(game.replica()), valuesOf(game.collection));
  return {
    server: 1000 * median(samples.map(({ server }) => server)),
    client: 1000 * median(samples.map(({ client }) => client)),
    bytes: samples.reduce((sum, { bytes }) => sum + bytes, 0) / count,
    garbage: Math.max(garbage, 0),
  };
}
