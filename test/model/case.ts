import fc from "fast-check";
import { Archive } from "./archive.js";
import { Constants } from "./constants.js";
import { Dice } from "./dice.js";
import { Game } from "./game.js";
import { operations } from "./operations/index.js";
import { checkDisplays } from "./operations/motion.js";
import { equipPeers } from "./operations/views.js";
import { checkNewcomer, checkPromise, leave } from "./oracle.js";
import { drawClasses } from "./schema.js";

const seed = fc.noShrink(fc.noBias(fc.integer()));
const names = Object.entries(operations).flatMap(([name, [weight]]) => Array(weight).fill(name));
/** Steps that wait for answers, or for a long time. */
const WAITING = ["settle", "quietWrite", "crossWrites"];

/** A failure shrinks by losing classes, fields and steps. */
export const cases = fc.record({
  setup: seed,
  fields: fc.array(fc.array(seed, { minLength: 1, maxLength: 5 }), { minLength: 1, maxLength: 3 }),
  steps: fc.array(seed, { maxLength: 60, size: "max" }),
});

export type Case = typeof cases extends fc.Arbitrary<infer Value> ? Value : never;

export async function startGame({ setup, fields }: Case, log?: (line: string) => void): Promise<Game> {
  const dice = new Dice(setup);
  // A low tick rate keeps a sleeper's second short.
  const options = {
    seed: setup,
    tickRate: 6,
    sendRate: dice.pick([6, 6, 6, 3, 2]),
    rewindMs: setup % 2 ? 1000 : 0,
    limits: {
      unackedMs: dice.pick([100, 400, 2000]),
      silenceMs: dice.pick([1e6, 4000]),
      resumeMs: dice.pick([1e6, 1e6, 1e6, 1000, 0]),
      loginMs: 1e6,
      loginsPerMinute: Infinity,
      catchUpObjects: dice.pick([20_000, 20_000, 4]),
      historyBytes: dice.pick([1e6, 1e6, 1000]),
    },
  };
  const constants = new Constants();
  const game = new Game(drawClasses(fields, constants), constants, options, log);
  equipPeers(game, new Dice(setup + 1));
  if (Math.abs(setup) % 3 === 0) game.archive = new Archive(game);
  await game.archive?.open(game.world);
  log?.(JSON.stringify(options));
  for (const [className, Class] of Object.entries(game.classes)) {
    for (const { name, kind, direction, audience, validate, smoothing, accessor } of Class.fields) {
      log?.(
        `${className}.${name}: ${kind.name}, direction ${direction}, ${audience.name ?? audience} ${validate ?? ""} ${Object.values(smoothing)} ${accessor ? "accessor" : ""}`,
      );
    }
  }
  for (const name of ["join", "join", "tick", "tick", "spawn", "spawn", "tick"]) await operations[name][1](game, dice);
  return game;
}

export async function runSteps(game: Game, steps: number[]) {
  for (const step of steps) {
    const dice = new Dice(step);
    const name = dice.pick(names);
    game.log?.(`- ${name}, after tick ${game.world.tickNumber}`);
    const result = operations[name][1](game, dice);
    if (result instanceof Promise) await result;
  }
}

export async function runCase(drawn: Case, log?: (line: string) => void) {
  const game = await startGame(drawn, log);
  await runSteps(game, drawn.steps);
  // A join refreshes sleepers, so the others are checked first.
  await checkPromise(game);
  await checkDisplays(game);
  const newcomer = game.dial();
  await checkPromise(game);
  for (const seat of game.seats) if (seat !== newcomer) checkNewcomer(game, newcomer, seat);
  const { archive } = game;
  // The same steps again, in the midst of which the server dies.
  const quick = drawn.steps.filter((step) => !WAITING.includes(new Dice(step).pick(names))).slice(0, 12);
  await archive?.crash(new Dice(drawn.setup + 2), () => runSteps(game, quick));
  for (const seat of [...game.seats]) leave(game, seat);
}
