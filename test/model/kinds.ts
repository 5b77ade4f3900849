import { Synchronisable, type Type, t } from "synchronisable";
import { isConstant } from "./constants.js";
import type { Dice } from "./dice.js";

/** What a value is drawn from: the objects that it may refer to, and whether a client has to be able to send it. */
export interface Source {
  dice: Dice;
  targets: Synchronisable[];
  finite?: boolean;
}

export type Sees = (target: Synchronisable) => boolean;

/** A type, with the test's own idea of its values. */
export interface Kind {
  name: string;
  /** Missing for an untyped field. */
  type?: Type;
  make(source: Source);
  /** Changes a value, in place if it can, and returns it. */
  edit?(value, source: Source);
  /** Equal for two values if they are the same after rounding, with unseen references left out. */
  text(value, sees: Sees): string;
  /** A small step, for steady movement. */
  step?: number;
  collection?: "array" | "set" | "map" | "record" | "typed";
  key?: Kind;
  item?: Kind;
  members?: [string, Kind][];
}

export class Vector {
  x = 0;
  y = 0;
}

export const edit = (kind: Kind, value, source: Source) =>
  kind.edit && !source.dice.oneIn(6) && !isConstant(value) ? kind.edit(value, source) : kind.make(source);

export function advance(kind: Kind, value, steps: number) {
  if (kind.step) return value + steps * kind.step;
  if (!kind.members) return value;
  const moved = isConstant(value) ? Object.assign(new value.constructor(), value) : value;
  for (const [name, member] of kind.members) moved[name] = advance(member, value[name], steps);
  return moved;
}

const unseen = (value, sees: Sees) => value instanceof Synchronisable && !sees(value);

function exact(value, sees: Sees): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (value instanceof Synchronisable) return sees(value) ? `#${value.objectID}` : "null";
  if (value instanceof Date) return `date(${value.getTime()})`;
  if (ArrayBuffer.isView(value))
    return `${value.constructor.name}(${[...(value as Uint8Array)].map((each) => exact(each, sees))})`;
  if (Array.isArray(value)) return anyArray.text(value, sees);
  if (value instanceof Set) return anySet.text(value, sees);
  if (value instanceof Map) return anyMap.text(value, sees);
  return `{${Object.keys(value).map((key) => `${key}: ${exact(value[key], sees)}`)}}`;
}

const oneOf = (name: string, type: Type, values: unknown[]): Kind => ({
  name,
  type,
  make: ({ dice }) => dice.pick(values),
  text: exact,
});

const DOUBLES = [0, -0, 1, -1, 7, 0.1, -2.5, 1e-40, 2 ** 31, 2 ** 53 - 1, 1 - 2 ** 53, 1.7e12, 1e30];
const double = ({ dice, finite }: Source) =>
  !finite && dice.oneIn(8) ? dice.pick([NaN, Infinity, -Infinity]) : dice.pick(DOUBLES);

/** Values lie a little off their steps, unless they are keys, which would then collide. */
function stepped(name: string, type: Type, step: number, counts: number[], round = (count: number) => count) {
  const onStep: Kind = {
    name,
    type,
    step,
    make: ({ dice }) => dice.pick(counts) * step,
    text: (value) => `${typeof value === "number" ? round(Math.round(value / step)) : [value]} steps`,
  };
  return { ...onStep, onStep, make: (source) => onStep.make(source) + source.dice.pick([0, 0, 0.25, -0.25]) * step };
}

const clamp = (min: number, max: number) => (count: number) => Math.min(max, Math.max(min, count));
const number: Kind = { name: "number", type: t.number(), step: 0.5, make: double, text: exact };
export const int = stepped("int", t.int(), 1, [
  0,
  1,
  2,
  3,
  -1,
  100,
  -70_000,
  2 ** 31,
  2 ** 40,
  2 ** 53 - 1,
  1 - 2 ** 53,
]);
int.text = (value) => `${clamp(1 - 2 ** 53, 2 ** 53 - 1)(Math.round(value))}`;
const boolean = oneOf("boolean", t.boolean(), [false, true]);
const string = oneOf("string", t.string(), ["", "a", "b", "c", "__proto__", "é☃😀", "long ".repeat(30)]);
const bigint = oneOf("bigint", t.bigint(), [0n, 1n, -1n, 2n ** 64n, -(2n ** 90n)]);
const choice = oneOf("enum", t.enum(["idle", "run", 3, true]), ["idle", "run", 3, true]);
function typedArray(Class, type: Type = t.typedArray(Class)): Kind {
  const element = ({ dice, finite }: Source) => {
    if (Class.name.startsWith("Big")) return BigInt(dice.below(2 ** 32) - 5) << BigInt(dice.below(32));
    return Class.name.startsWith("Float") ? double({ dice, finite, targets: [] }) : dice.below(70_000) - 300;
  };
  return {
    name: Class.name,
    type,
    collection: "typed",
    item: number,
    make: (source) => Class.from(source.dice.upTo(source.dice.pick([3, 40]), () => element(source))),
    edit(value, source) {
      value[source.dice.below(value.length)] = element(source);
      return value;
    },
    text: exact,
  };
}
const bytes = typedArray(Uint8Array, t.bytes());
const TYPED = [Int8Array, Uint8ClampedArray, Uint16Array, Int32Array, Float32Array, Float64Array, BigInt64Array].map(
  (Class) => typedArray(Class),
);
const ref: Kind = {
  name: "ref",
  type: t.ref(() => Synchronisable),
  make: ({ dice, targets }) => (dice.oneIn(6) ? null : (dice.pick(targets) ?? null)),
  text: exact,
};
const part = stepped("part", t.number(), 2 ** -15, [0, 1, -9000, 20_000], clamp(-(2 ** 15), 2 ** 15));

const KEYS = [int.onStep, string, choice, bigint, boolean];
const SCALARS: Kind[] = [
  number,
  int,
  boolean,
  string,
  bigint,
  choice,
  bytes,
  {
    name: "float32",
    type: t.float32(),
    step: 0.1,
    make: double,
    text: (value, sees) => exact(Math.fround(value), sees),
  },
  stepped("int(-3, 200)", t.int({ min: -3, max: 200 }), 1, [-3, 0, 1, 50, 199, 200], clamp(-3, 200)),
  stepped("fixed(0.1)", t.fixed(0.1), 0.1, [0, 1, 3, -7, 1000, 2 ** 33]),
  stepped("fixed(0.25, 1, 9)", t.fixed(0.25, { min: 1, max: 9 }), 0.25, [4, 5, 20, 36], clamp(4, 36)),
  stepped("angle(8)", t.angle(8), Math.PI / 128, [0, 1, 127, 128, -127, -128, 700], (count) => count & 255),
];

function struct(members: [string, Kind][], Class?: new () => object): Kind {
  const types = Object.fromEntries(members.map(([name, kind]) => [name, kind.type]));
  return {
    name: `${Class?.name ?? ""}{${members.map(([name, kind]) => `${name}: ${kind.name}`)}}`,
    type: Class ? t.struct(types, () => new Class()) : t.struct(types),
    members,
    make(source) {
      const value = Class ? new Class() : {};
      for (const [name, kind] of members) value[name] = kind.make(source);
      return value;
    },
    edit(value, source) {
      if (members.length === 0) return value;
      const [name, kind] = source.dice.pick(members);
      value[name] = edit(kind, value[name], source);
      return value;
    },
    text: (value, sees) =>
      `${value.constructor.name}{${members.map(([name, kind]) => `${name}: ${kind.text(value[name], sees)}`)}}`,
  };
}

const nullable = (inner: Kind): Kind => ({
  name: `nullable<${inner.name}>`,
  type: t.nullable(inner.type),
  collection: inner.collection,
  item: inner.item,
  key: inner.key,
  // An `undefined` would travel as null, and its writer alone would keep it.
  make: (source) => (source.dice.oneIn(3) ? null : (inner.make(source) ?? null)),
  edit: (value, source) => (value === null ? inner.make(source) : edit(inner, value, source)) ?? null,
  text: (value, sees) => (value === null || value === undefined ? "null" : inner.text(value, sees)),
});

/** Edits a list. Sets and maps are edited as lists of their entries, and then refilled. */
function editList(list: unknown[], { dice }: Source, make: () => unknown, change: (item) => unknown) {
  const at = dice.below(list.length);
  const edits = [
    () => list.push(make()),
    () => list.unshift(make()),
    () => list.splice(at, dice.below(3), ...dice.upTo(2, make)),
    () => list.shift(),
    () => list.pop(),
    () => list.reverse(),
    () => list.push(...list.splice(at, 1)),
    () => list.push(...list.slice(at, at + 1)),
    () => list.splice(at, 1, ...list.slice(at, at + 1).map(change)),
    () => list.splice(at, 1, ...list.slice(at, at + 1).map(change)),
    () => list.splice(0, list.length, ...list.map(change)),
  ];
  dice.pick(edits)();
  return list;
}

const array = (item: Kind): Kind => ({
  name: `array<${item.name}>`,
  type: t.array(item.type),
  collection: "array",
  item,
  // Now and then long enough to be worth a place in the history.
  make: (source) => source.dice.upTo(!item.edit && source.dice.oneIn(3) ? 70 : 4, () => item.make(source)),
  edit: (list, source) =>
    editList(
      list,
      source,
      () => item.make(source),
      (old) => edit(item, old, source),
    ),
  text: (list, sees) => `[${list.map((value) => item.text(value, sees))}]`,
});

const set = (item: Kind): Kind => ({
  name: `set<${item.name}>`,
  type: t.set(item.type),
  collection: "set",
  item,
  make: (source) => new Set(source.dice.upTo(4, () => item.make(source))),
  edit(value, source) {
    const items = editList(
      [...value],
      source,
      () => item.make(source),
      (old) => edit(item, old, source),
    );
    value.clear();
    for (const each of items) value.add(each);
    return value;
  },
  text: (value, sees) =>
    `set(${[...value].filter((each) => !unseen(each, sees)).map((each) => item.text(each, sees))})`,
});

function map(key: Kind, item: Kind): Kind {
  const entry = (source: Source): [unknown, unknown] => [key.make(source), item.make(source)];
  return {
    name: `map<${key.name}, ${item.name}>`,
    type: t.map(key.type, item.type),
    collection: "map",
    key,
    item,
    make: (source) => new Map(source.dice.upTo(4, () => entry(source))),
    edit(value, source) {
      const entries = editList(
        [...value],
        source,
        () => entry(source),
        ([name, old]) => [name, edit(item, old, source)],
      );
      value.clear();
      for (const [name, each] of entries as unknown[][]) value.set(name, each);
      return value;
    },
    text: (value, sees) =>
      `map(${[...value]
        .filter(([name]) => !unseen(name, sees))
        .map(([name, each]) => `${key.text(name, sees)}: ${item.text(each, sees)}`)})`,
  };
}

const NAMES = ["a", "b", "c", "7", "2"];

const record = (item: Kind): Kind => ({
  name: `record<${item.name}>`,
  type: t.record(item.type),
  collection: "record",
  key: oneOf("name", t.string(), NAMES),
  item,
  make: (source) => Object.fromEntries(source.dice.upTo(3, () => [source.dice.pick(NAMES), item.make(source)])),
  edit(value, source) {
    const name = source.dice.pick(NAMES);
    if (source.dice.oneIn(3)) delete value[name];
    else value[name] = name in value ? edit(item, value[name], source) : item.make(source);
    return value;
  },
  text: (value, sees) => `{${Object.entries(value).map(([name, each]) => `${name}: ${item.text(each, sees)}`)}}`,
});

class Other {}

/** Two cases that are told apart by a tag, and two by their classes. */
function union(inner: () => Kind): Kind {
  const tag = (name: string): [string, Kind] => ["kind", oneOf(name, t.enum([name]), [name])];
  const cases = [
    struct([tag("a"), ["one", inner()]]),
    struct([tag("b"), ["other", int]]),
    pair(int, Vector),
    struct([], Other),
  ];
  const caseOf = (value) => cases[value instanceof Other ? 3 : value instanceof Vector ? 2 : +(value.kind === "b")];
  return {
    name: `union<${cases.map(({ name }) => name)}>`,
    type: t.union(cases.map(({ type }) => type)),
    make: (source) => source.dice.pick(cases).make(source),
    edit: (value, source) => edit(caseOf(value), value, source),
    text: (value, sees) => caseOf(value).text(value, sees),
  };
}

function tree(leaf: Kind): Kind {
  let depth = 0;
  const self: Kind = {
    name: "tree",
    type: t.lazy(() => node.type),
    make(source) {
      if (depth > 1) return { leaf: leaf.make(source), branches: [] };
      depth++;
      const made = node.make(source);
      depth--;
      return made;
    },
    edit(value, source) {
      // Edits alone must not grow it past what a client may nest.
      if (depth > 1) return Object.assign(value, { leaf: edit(leaf, value.leaf, source) });
      depth++;
      node.edit(value, source);
      depth--;
      return value;
    },
    text: (value, sees) => node.text(value, sees),
  };
  const node = struct([
    ["leaf", leaf],
    ["branches", array(self)],
  ]);
  return self;
}

/** How deep the value being made is. It must stay within what a client may nest, as one may spawn it. */
let anyDepth = 0;

const any: Kind = {
  name: "any",
  type: t.any(),
  make(source) {
    const { dice } = source;
    if (dice.oneIn(5) && anyDepth < 6) {
      anyDepth++;
      const made = dice.pick([anyArray, anySet, anyMap, anyRecord]).make(source);
      anyDepth--;
      return made;
    }
    if (dice.oneIn(5)) return dice.pick([null, undefined, new Date(dice.below(3) * 1e12)]);
    return dice.pick([number, number, string, boolean, bigint, bytes, dice.pick(TYPED), ref]).make(source);
  },
  edit(value, source) {
    if (Array.isArray(value)) return anyArray.edit(value, source);
    if (value instanceof Set) return anySet.edit(value, source);
    if (value instanceof Map) return anyMap.edit(value, source);
    if (ArrayBuffer.isView(value))
      return [bytes, ...TYPED].find(({ name }) => name === value.constructor.name).edit(value, source);
    if (value instanceof Date) value.setTime(value.getTime() + 1);
    else if (value?.constructor !== Object) return any.make(source);
    else if (source.dice.oneIn(3)) delete value[source.dice.pick(NAMES)];
    else
      for (const name of source.dice.upTo(2, () => source.dice.pick(NAMES)))
        value[name] = edit(any, value[name], source);
    return value;
  },
  text: exact,
};
const anyArray = array(any);
const anySet = set(any);
const anyMap = map(any, any);
const anyRecord = {
  make: (source) => Object.fromEntries(source.dice.upTo(3, () => [source.dice.pick(NAMES), any.make(source)])),
};
const anyWithoutRefs: Kind = {
  ...any,
  make: (source) => any.make({ ...source, targets: [] }),
  edit: (value, source) => any.edit(value, { ...source, targets: [] }),
};

const pair = (kind: Kind, Class?: new () => object) =>
  struct(
    ["x", "y"].map((name) => [name, kind]),
    Class,
  );
const quaternion = { ...struct(["x", "y", "z", "w"].map((name) => [name, part])), type: t.quaternion() };

/** A collection that clients write cannot hold references, so `refs` goes off inside one. */
function typed(dice: Dice, depth: number, writable: boolean, refs: boolean): Kind {
  const inner = () => typed(dice, depth - 1, writable, refs);
  const item = () => typed(dice, depth - 1, writable, !writable);
  const key = () => (!writable && dice.oneIn(4) ? ref : dice.oneIn(5) ? pair(int) : dice.pick(KEYS));
  const roll = dice.below(depth > 0 ? 20 : 8);
  if (roll < 6) return dice.oneIn(8) ? dice.pick([...TYPED, struct([])]) : dice.pick(SCALARS);
  if (roll === 6) return refs ? ref : string;
  if (roll === 7) return writable ? anyWithoutRefs : any;
  if (roll === 8) return nullable(inner());
  if (roll === 9) return dice.oneIn(3) ? quaternion : pair(inner(), Vector);
  if (roll === 10) return struct([["a", inner()], ...dice.upTo(2, (i): [string, Kind] => [`m${i}`, inner()])]);
  if (roll < 13) return array(item());
  if (roll === 16) return record(item());
  if (roll === 17) return tree(typed(dice, 0, writable, !writable));
  if (roll > 17) return union(inner);
  return roll === 13 ? set(key()) : map(key(), item());
}

export function drawKind(dice: Dice, writable: boolean): Kind {
  if (!dice.oneIn(6)) return typed(dice, 2, writable, true);
  const loose = writable ? [pair(number)] : [any, any, anyArray, anySet, anyMap];
  const kind = dice.pick([number, string, boolean, pair(number, Vector), dice.pick(TYPED), ...loose]);
  return { ...kind, name: `untyped ${kind.name}`, type: undefined };
}

/** Enough numbers to push the fields after it to either side of the 30 slots that a mask covers. */
export const drawWide = (dice: Dice): Kind =>
  struct(Array.from({ length: 26 + dice.below(10) }, (_, i) => [`n${i}`, dice.pick([int, int, number])]));
