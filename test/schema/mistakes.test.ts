import { transformSync } from "esbuild";
import * as library from "synchronisable";
import ts from "typescript";
import { describe, expect, test } from "vitest";
import { failure } from "../support/game.js";

const COMPILERS = {
  tsc: (source, experimentalDecorators) =>
    ts.transpile(source, { target: ts.ScriptTarget.ES2022, experimentalDecorators }),
  esbuild: (source, experimentalDecorators) =>
    transformSync(source, {
      loader: "ts",
      target: "es2022",
      tsconfigRaw: { compilerOptions: { experimentalDecorators } },
    }).code,
};

const ship = (members) => `class Ship extends Synchronisable { ${members} }`;
const WORLD = "const world = new World({ classes: { Ship } });";
const SHIP = ship("@sync() hp = 1;") + WORLD;

const MISTAKES = [
  ["@sync without parentheses", ship("@sync hp = 1;"), "bad-decorator", "write @sync(…)"],
  ["a type without parentheses", ship("@sync(toClient, t.int) hp = 1;"), "bad-option", "such as t.int()"],
  ["a type without a direction", ship("@sync(t.int()) hp = 1;"), "bad-option", "takes a direction first"],
  ["a static field", ship("@sync() static hp = 1;"), "bad-decorator", /"hp".*Put it on an instance member/],
  ["a method", ship("@sync() fire() {}"), "bad-decorator", /"fire".*Use @rpc/],
  ["a whole class", `@sync() ${ship("")}`, "bad-decorator", "put it on each member"],
  ["a reserved name", ship("@sync() owner = 1;"), "reserved-name", /"owner".*another name/],
  ["a reserved name on a plain field", ship("world = 1;") + WORLD, "reserved-name", /Ship.world.*another name/],
  ["no base class", `class Ship { @sync() hp = 1; } ${WORLD}`, "bad-option", "Ship must extend Synchronisable"],
  ["classes as an array", `${ship("")} new World({ classes: [Ship] });`, "bad-option", "such as { Ship }"],
  [
    "a class missing from classes",
    `${SHIP} class Rock extends Synchronisable { @sync() mass = 1; } world.spawn(new Rock());`,
    "unlisted-class",
    /Rock.*List it there, on both sides/,
  ],
  [
    "a subclass missing from classes",
    `${SHIP} class Boss extends Ship { @sync() rage = 1; } world.spawn(new Boss());`,
    "unlisted-class",
    /Boss declares "rage".*list it there/,
  ],
  [
    "a constructor that needs arguments",
    ship("@sync() hp; constructor(kind) { super(); this.hp = kind.hp; }") + WORLD,
    "constructor-failed",
    /new Ship\(\).*give its parameters defaults/,
  ],
  ["spawning the class", `${SHIP} world.spawn(Ship);`, "unlisted-class", "Pass an instance"],
  ["spawning twice", `${SHIP} world.spawn(world.spawn(new Ship()));`, "already-spawned", /Ship.*despawn it first/],
];

describe.each(Object.keys(COMPILERS))("under %s", (compiler) => {
  const run = (source, legacy) =>
    new Function(...Object.keys(library), COMPILERS[compiler](source, legacy))(...Object.values(library));

  describe.each(["standard", "legacy"])("with %s decorators, the error says what to do about", (dialect) => {
    test.each(MISTAKES)("%s", (_, source, code, text) => {
      expect(() => run(source, dialect === "legacy")).toThrow(failure(code, text));
    });
  });

  test("with standard decorators, the error says what to do about a #private field", () => {
    const advice = /"#hp".*Use TypeScript's `private`/;
    expect(() => run(ship("@sync() #hp = 1;"), false)).toThrow(failure("bad-decorator", advice));
  });
});

test("a legacy decorator on a #private field never reaches the library, as the compiler refuses it", () => {
  expect(() => COMPILERS.esbuild(ship("@sync() #hp = 1;"), true)).toThrow(/private/);
});
