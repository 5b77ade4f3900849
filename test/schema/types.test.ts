import { readdirSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { beforeAll, describe, expect, test } from "vitest";
import { INSTALL_MS, packed, packedProject } from "../support/packed.js";

const PRELUDE = `
import { type Client, decorate, message, type Type, type Watchable, type Objects, type Peer, predicted, type Step, Synchronisable, sync, t, toClient, toServer, World, type ValueOf } from "synchronisable";
type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
/** Compiles only if the value has exactly that type: neither a wider one nor any. */
declare function is<Wanted>(): <Got>(value: Got, ...same: Same<Got, Wanted> extends true ? [] : [never]) => void;
class Vector { x = 0; y = 0; length() { return 0; } }
class Rock extends Synchronisable { mass = 0; }
class Ship extends Synchronisable {
  hp = 0; cargo: string[] = []; tags = new Set<string>(); scores = new Map<string, number>(); fire() {}
}
class Sprite { static layer = 1; protected frame = 0; constructor(public texture: string, public scale = 1) {} draw() { return true; } }
interface Bag { name: string; bags: Bag[] }
const bag: Type<Bag> = t.struct({ name: t.string(), bags: t.array(t.lazy(() => bag)) });
type Potion = { kind: "potion"; heals: number };
const item = t.union([t.struct({ x: t.int() }, () => new Vector()), t.struct({ kind: t.enum(["potion"]), heals: t.int() })]);
declare const client: Client, world: World, ship: Ship, peer: Peer;
`;

const FITTING = [
  ["t.int()", "a = 0"],
  ["t.nullable(t.int())", "a?: number"],
  ["t.int()", "a!: number"],
  ["t.int()", "private a = 0"],
  ["t.int()", "get a() { return 0; }"],
  ["t.int()", "accessor a = 0"],
  ["t.boolean()", "a = false"],
  ["t.bigint()", "a = 0n"],
  ["t.bytes()", "a = new Uint8Array(1)"],
  ["t.enum(['x', 'y'])", "a = 'x'"],
  ["t.enum(['x', 'y'])", "a: 'x' | 'y' = 'x'"],
  ["t.array(t.enum(['x', 'y']))", "a = ['x']"],
  ["t.struct({ kind: t.enum(['x', 'y']) })", "a = { kind: 'x' }"],
  ["t.map(t.enum([1, 2]), t.enum(['x', 'y']))", "a = new Map([[1, 'x']])"],
  ["t.nullable(t.string())", "a: string | null = null"],
  ["t.struct({ x: t.int() })", "a: { x: number; y?: number } = { x: 0 }"],
  ["t.quaternion()", "a = { x: 0, y: 0, z: 0, w: 1, isQuaternion: true }"],
  ["t.typedArray(Uint16Array)", "a = new Uint16Array(1)"],
  ["t.typedArray(BigInt64Array, { max: 4 })", "a = new BigInt64Array(1)"],
  ["t.array(item)", "a: (Vector | Potion)[] = []"],
  ["t.nullable(item)", "a: Potion | null = null"],
  ["bag", "a: Bag = { name: '', bags: [] }"],
  ["t.record(t.int())", "a: Record<string, number> = {}"],
  ["t.record(t.int())", "a = { gold: 1 }"],
  ["t.struct({})", "a = {}"],
  ["t.ref(() => Ship)", "a?: Ship"],
  ["t.struct({ b: t.nullable(t.int()) })", "a: { b?: number } = {}"],
  ["t.nullable(t.struct({ b: t.int() }))", "a?: { b: number }"],
  ["t.struct({ x: t.int() }, () => new Vector())", "a = new Vector()"],
  ["t.quaternion()", "a = { x: 0, y: 0, z: 0, w: 1 }"],
  ["t.array(t.int())", "a: readonly number[] = []"],
  ["t.set(t.ref(() => Ship))", "a = new Set<Ship>()"],
  ["t.map(t.string(), t.array(t.int()))", "a = new Map<string, number[]>()"],
  ["t.ref(() => Ship)", "a: Ship | null = null"],
  ["t.ref(() => Own)", "a: Own | null = null"],
  ["t.any()", "a = new Date()"],
  ["t.array(t.any())", "a = [new Date()]"],
  ["t.struct({ b: t.any() })", "a = { b: 1 }"],
];

const MISFITTING = [
  ["t.int()", "a = 'x'"],
  ["t.int()", "a?: number"],
  ["t.int()", "a: number | null = null"],
  ["t.int()", "a: number | string = 0"],
  ["t.int()", "get a() { return 'x'; }"],
  ["t.string()", "a = 0"],
  ["t.bigint()", "a = 0"],
  ["t.bytes()", "a = [0]"],
  ["t.enum(['x', 'y'])", "a: 'x' | 'z' = 'x'"],
  ["t.array(t.enum(['x', 'y']))", "a: 'z'[] = []"],
  ["t.struct({ x: t.int(), z: t.int() })", "a = new Vector()"],
  ["t.struct({ x: t.string() })", "a = new Vector()"],
  ["t.quaternion()", "a = new Vector()"],
  ["t.array(t.int())", "a = ['x']"],
  ["t.array(t.int())", "a = new Set<number>()"],
  ["t.set(t.int())", "a = [0]"],
  ["t.map(t.string(), t.int())", "a = new Map<number, number>()"],
  ["t.map(t.string(), t.int())", "a = new Map<string, string>()"],
  ["t.ref(() => Ship)", "a: Rock | null = null"],
  ["t.any<number>()", "a = 'x'"],
  ["t.typedArray(Uint16Array)", "a = new Float32Array(1)"],
  ["t.array(item)", "a: (Vector | { kind: 'key' })[] = []"],
  ["bag", "a = { name: '', bags: [1] }"],
  ["t.record(t.int())", "a: Record<string, string> = {}"],
];

/** The last of each row is the member that would not arrive. */
const LACKING = [
  ["t.struct({ kind: t.string() })", "a = { kind: '', durability: 100 }", "durability"],
  ["t.struct({ x: t.int(), y: t.int() })", "readonly a = new Vector()", "length"],
  ["t.struct({})", "a = { b: 1 }", "b"],
  ["t.struct({ inner: t.struct({ b: t.int() }) })", "a = { inner: { b: 1, c: 2 } }", "c"],
  ["t.array(item)", "a: (Vector | (Potion & { size: number }))[] = []", "size"],
  ["t.map(t.int(), t.struct({ b: t.int() }))", "a = new Map<number, { b: number; c: number }>()", "c"],
  ["t.record(t.nullable(t.struct({ b: t.int() })))", "a: Record<string, { b: number; c: number } | null> = {}", "c"],
];

const RIGHT = {
  "watch infers the field": `
    client.watch(ship, "hp", (hp, before) => { is<number>()(hp); is<number>()(before); });
    client.watch(ship, "hp", (_, before) => is<number | undefined>()(before), { immediate: true });
    client.watch(ship, "isOwner", (mine) => is<boolean>()(mine));`,
  "watchItems infers items and keys": `
    client.watchItems(ship, "cargo", { add(item, index) { is<string>()(item); is<number>()(index); } });
    client.watchItems(ship, "tags", { remove: (item) => is<string>()(item) });
    client.watchItems(ship, "scores", { change(item, key) { is<number>()(item); is<string>()(key); } });`,
  "all, each, one and spawn infer the class": `
    is<Objects<Ship>>()(client.all(Ship));
    is<Objects<Ship>>()(world.all(Ship));
    is<Ship | undefined>()(client.one(Ship));
    is<Ship[]>()(world.ownedBy(peer, Ship));
    client.each(Ship, (each) => is<Ship>()(each));
    is<Ship>()(world.spawn(new Ship(), { audience: (viewer, own) => { is<Peer>()(viewer); is<Ship>()(own); return true; } }));`,
  "validate infers the value": `
    class Own extends Synchronisable { @sync(toServer, t.int(), { validate: (next) => { is<number>()(next); return next; } }) a = 0; }`,
  "ValueOf follows nesting": `
    const type = t.map(t.string(), t.array(t.nullable(t.enum(["x", "y"]))));
    declare const value: ValueOf<typeof type>;
    is<Map<string, ("x" | "y" | null)[]>>()(value);`,
  "the mixin keeps its base's members, statics and constructor": `
    export class Hero extends Synchronisable.mixin(Sprite) {
      @sync(toClient, t.int()) hp = 0;
      constructor() { super("hero", 2); is<number>()(this.frame); }
      override draw() { return super.draw(); }
      override destroy() {}
    }
    const hero = world.spawn(new Hero());
    is<string>()(hero.texture); is<number>()(hero.objectID); is<number>()(Hero.layer);
    new World({ classes: { Hero } });`,
  "a type with no arguments keeps its default": `
    class Own extends Synchronisable { turn = { x: 0, y: 0, z: 0, w: 1 }; extra = new Date(); }
    decorate(Own, { turn: sync(toClient, t.quaternion()), extra: sync(toClient, t.any()) });`,
  "@predicted takes a method of its input, with or without the step": `
    class Own extends Synchronisable { @predicted(t.struct({ move: t.int() })) step(input: { move: number }, { dt, once }: Step) {} }
    class Brief extends Synchronisable { @predicted(t.int()) step(move: number) {} }
    class Plain extends Synchronisable { step(move: number, step: Step) {} }
    decorate(Plain, { step: predicted(t.int()) });
    is<number>()(world.seenBy(peer).display(ship).hp);`,
  "the composite types infer their values, in messages and watchers too": `
    const all = t.struct({ item, bag, tiles: t.typedArray(Uint16Array), counts: t.record(t.int()) });
    class Own extends Synchronisable { tiles = new Float32Array(1); counts: Record<string, Bag> = {}; items: Potion[] = []; }
    new World({ messages: { all: message(all) } }).handle("all", (body) => {
      is<Vector | Potion>()(body.item); is<Bag>()(body.bag); is<Record<string, number>>()(body.counts);
      const tiles: Uint16Array = body.tiles;
    });
    client.watchItems(new Own(), "tiles", { change(tile, at) { is<number>()(tile); is<number>()(at); } });
    client.watchItems(new Own(), "counts", { add(each, key) { is<Bag>()(each); is<string>()(key); } });
    client.watchItems(new Own(), "items", { move(each, to, from) { is<Potion>()(each); is<number>()(to + from); } });`,
  "a hook over watch can be generic": `
    function useField<T extends Synchronisable, Name extends Watchable<T>>(object: T, name: Name): T[Name] {
      let latest = object[name];
      client.watch(object, name, (value) => { latest = value; });
      return latest;
    }
    is<number>()(useField(ship, "hp"));`,
  "decorate takes types that fit": "decorate(Ship, { hp: sync(toClient, t.int()), cargo: sync() });",
};

const WRONG = {
  "watching a misspelt field": ['client.watch(ship, "hpp", () => {});', "hpp"],
  "watching a method": ['client.watch(ship, "fire", () => {});', "fire"],
  "watching the items of a number": ['client.watchItems(ship, "hp", { add() {} });', "not assignable"],
  "a wrong argument for the mixin's base": ["new (Synchronisable.mixin(Sprite))(1);", "'number' is not assignable"],
  "a listed class that needs arguments": [
    "class Own extends Synchronisable { constructor(a: number) { super(); } } new World({ classes: { Own } });",
    "too few arguments",
  ],
  "@sync without parentheses": ["class Own extends Synchronisable { @sync a = 0; }", "decorator"],
  "a predicted method of another input": [
    "class Own extends Synchronisable { @predicted(t.int()) step(move: string) {} }",
    "decorator",
  ],
  "@predicted on a field": ["class Own extends Synchronisable { @predicted(t.int()) step = 0; }", "decorator"],
  "a predicted method of another input in decorate": [
    "class Own extends Synchronisable { step(move: string) {} } decorate(Own, { step: predicted(t.int()) });",
    "Misfit",
  ],
  "a misfit in decorate": ["decorate(Ship, { hp: sync(toClient, t.string()) });", "does not fit this field"],
  "a misspelt name in decorate": ["decorate(Ship, { hp: sync(), hpp: sync() });", "'hpp' does not exist"],
};

/** It changes a whole program, so it is compiled alone. */
const AUTH = `
  declare module "synchronisable" { interface GameTypes { auth: { team: string } } }
  class Own extends Synchronisable { @sync(toClient, { audience: (viewer) => viewer.auth.team === "red" }) a = 0; }
  is<string | undefined>()(ship.owner?.auth.team);
  world.on("join", (joiner) => is<string>()(joiner.auth.team));
  new World({ authenticate: () => ({ team: "red" }) }).spawn(ship, { audience: (viewer) => viewer.auth.team === "red" });
  // @ts-expect-error
  new World({ authenticate: () => ({ side: 1 }) });`;

const classWith = ([type, field]) => `class Own extends Synchronisable { @sync(toClient, ${type}) ${field}; }`;
const sources = [
  ...[...FITTING, ...MISFITTING, ...LACKING].map(classWith),
  ...Object.values(RIGHT),
  ...Object.values(WRONG).map(([source]) => source),
];
let folder: string;
let declarations: string[];

beforeAll(async () => {
  const files = Object.fromEntries(sources.map((source, i) => [`${i}.ts`, PRELUDE + source]));
  folder = await packedProject({ ...files, "auth.ts": PRELUDE + AUTH });
  const dist = join((await packed()).folder, "node_modules/synchronisable/dist");
  declarations = readdirSync(dist, { recursive: true }).flatMap((name) =>
    /\.d\.ts$/.test(name) ? join(dist, name) : [],
  );
}, INSTALL_MS);

function compile(paths: string[], options: object) {
  const settings = { target: "ES2022", module: "NodeNext", strict: true, noImplicitOverride: true, types: [] };
  return ts.createProgram(paths, ts.convertCompilerOptionsFromJson({ ...settings, ...options }, folder).options);
}

function errorsIn(program: ts.Program, path: string): string {
  const file = program.getSourceFile(path);
  const problems = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
  return problems.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n")).join("\n");
}

describe.each(["standard", "legacy"])("with %s decorators", (dialect) => {
  const pathOf = (source) => join(folder, `${sources.indexOf(source)}.ts`);
  let program: ts.Program;
  beforeAll(() => {
    program = compile(sources.map(pathOf), { experimentalDecorators: dialect === "legacy", noErrorTruncation: true });
  });
  const errorsOf = (source) => errorsIn(program, pathOf(source));

  test.each(FITTING)("%s fits %s", (...row) => expect(errorsOf(classWith(row))).toBe(""));

  test.each(MISFITTING)("%s does not fit %s", (...row) =>
    expect(errorsOf(classWith(row))).toContain("The type given to @sync does not fit this field"),
  );

  test.each(LACKING)("%s leaves a member of %s out", (...row) =>
    expect(errorsOf(classWith(row))).toContain(`lacks these members. Add them, or give it a make": "${row[2]}"`),
  );

  test.each(Object.entries(RIGHT))("%s", (_, source) => expect(errorsOf(source)).toBe(""));

  test.each(Object.entries(WRONG))("%s is a compile error", (_, [source, text]) =>
    expect(errorsOf(source)).toContain(text),
  );
});

test("a game gives peer.auth its type once, for audiences, owners and worlds", () => {
  const path = join(folder, "auth.ts");
  expect(errorsIn(compile([path], {}), path)).toBe("");
});

test("the published declarations hold no any", () => {
  const found = [];
  for (const path of declarations) {
    const visit = (node) => {
      if (node.kind === ts.SyntaxKind.AnyKeyword) found.push(`${path}: ${node.parent.getText()}`);
      ts.forEachChild(node, visit);
    };
    visit(ts.createSourceFile(path, ts.sys.readFile(path), ts.ScriptTarget.ES2022, true));
  }
  expect(declarations.length).toBeGreaterThan(0);
  expect(found).toEqual([]);
});

test("a browser project with no Node types compiles without skipLibCheck", () => {
  const program = compile(
    declarations.filter((path) => /(dist|testing).index\.d\.ts$/.test(path)),
    {},
  );
  const reached = declarations.filter((path) => program.getSourceFile(path));
  expect(reached.length).toBeGreaterThan(2);
  expect(reached.flatMap((path) => errorsIn(program, path) || [])).toEqual([]);
});
