// Random pairs of schemas. A shape describes both versions of a type, and the test projects values by it without the library.
import { bidirectional, t, toClient } from "synchronisable";
import { simulate } from "synchronisable/testing";
import { expect, test } from "vitest";
import { Dice } from "../../model/dice.js";
import { classWith } from "../../support/versions.js";

const CASES = Number(process.env.PAIRS ?? 300);
/** Seeds whose pages edit and insert items that look alike to them. */
const LOOK_ALIKES = [1163, 2131, 4944, 6399];
const [SERVER, PAGE] = [0, 1];
const UNKNOWN = Symbol("unknown");
const NUMBERS = [
  t.int(),
  t.int({ min: -99, max: 99 }),
  t.fixed(0.5),
  t.fixed(0.25, { max: 99 }),
  t.number(),
  t.float32(),
];

/** Which of the two sides have a member, value or case. The first is on both. */
const sidesOf = (dice, i) =>
  i === 0
    ? [true, true]
    : dice.pick([
        [true, true],
        [true, true],
        [true, false],
        [false, true],
      ]);

function drawShape(dice, depth, clashes) {
  const parts = (draw) =>
    Array.from({ length: 1 + dice.below(3) }, (_, i) => ({ name: `m${i}`, on: sidesOf(dice, i), shape: draw?.() }));
  const inner = () => drawShape(dice, depth - 1, clashes);
  const kind = dice.pick(
    depth > 0
      ? ["number", "enum", "struct", "struct", "array", "array", "map", "nullable", "union", "tree"]
      : ["number", "string", "enum"],
  );
  const order = dice.oneIn(2);
  if (kind === "number")
    return { kind, types: [dice.pick(NUMBERS), clashes.oneIn() ? t.boolean() : dice.pick(NUMBERS)] };
  if (kind === "enum") return { kind, order, parts: parts() };
  if (kind === "struct" || kind === "tree") return { kind, order, parts: parts(inner), lazy: dice.below(6) };
  if (kind === "union")
    return { kind, order, parts: parts(() => ({ kind: "struct", isCase: true, parts: parts(inner) })) };
  return { kind, item: kind === "string" ? undefined : inner(), max: dice.oneIn(2) ? 500 : undefined };
}

const partsOn = ({ parts, order }, side) =>
  (order && side === PAGE ? [...parts].reverse() : parts).filter(({ on }) => on[side]);

function typeOf(shape, side, more = {}) {
  const { kind, item } = shape;
  const max = { max: side === PAGE ? shape.max : undefined };
  const members = () => Object.fromEntries(partsOn(shape, side).map((part) => [part.name, typeOf(part.shape, side)]));
  if (kind === "number") return shape.types[side];
  if (kind === "string") return t.string(max);
  if (kind === "enum") return t.enum(partsOn(shape, side).map(({ name }) => name));
  if (kind === "array") return t.array(typeOf(item, side), max);
  if (kind === "map") return t.map(t.string(), typeOf(item, side), max);
  if (kind === "nullable") return t.nullable(typeOf(item, side));
  if (kind === "union")
    return t.union(partsOn(shape, side).map((part) => typeOf(part.shape, side, { is: t.enum([part.name]) })));
  const struct = t.struct({ ...members(), ...more, ...(kind === "tree" && { below: t.array(t.lazy(() => struct)) }) });
  return shape.lazy === side ? t.lazy(() => struct) : struct;
}

/** With `shared`, it has only enum values and cases that both sides know. */
function drawValue(dice, shape, side, shared, depth = 2) {
  const { kind, item } = shape;
  const draw = (inner) => drawValue(dice, inner, side, shared, depth - 1);
  const list = (inner) => Array.from({ length: depth > 0 ? dice.below(4) : 0 }, () => draw(inner));
  const choose = () => dice.pick(partsOn(shape, side).filter(({ on }) => !shared || on[1 - side]));
  if (kind === "number") return shape.types[side].description.kind === "boolean" || dice.below(50) - 9;
  if (kind === "string") return `s${dice.below(9)}`;
  if (kind === "enum") return choose().name;
  if (kind === "array") return list(item);
  if (kind === "map") return new Map(list(item).map((value) => [`${side}-${dice.below(1e6)}`, value]));
  if (kind === "nullable") return dice.oneIn(3) ? null : draw(item);
  if (kind === "union") {
    const { name, shape: struct } = choose();
    return { ...draw(struct), is: name };
  }
  const value = Object.fromEntries(partsOn(shape, side).map((part) => [part.name, draw(part.shape)]));
  return kind === "tree" ? { ...value, below: list(shape) } : value;
}

/** What both sides know of a value. In an item, an unknown part makes all of it unknown. */
function common(shape, value, inItem = false) {
  const { kind, item, parts } = shape;
  const known = (entries, inner) =>
    entries.map(([key, each]) => [key, common(inner, each, true)]).filter(([, each]) => each !== UNKNOWN);
  const both = (name) => parts.find((part) => part.name === name && part.on.every(Boolean));
  if (kind === "number" || kind === "string" || value === null) return value;
  if (kind === "enum") return both(value) ? value : UNKNOWN;
  if (kind === "array") return known([...value.entries()], item).map(([, each]) => each);
  if (kind === "map") return new Map(known([...value], item));
  // What a page has in place of an unknown part depends on what it has had before.
  if (kind === "nullable") return common(item, value, true);
  if (kind === "union") {
    const members = both(value.is) ? common(both(value.is).shape, value, true) : UNKNOWN;
    return members === UNKNOWN ? UNKNOWN : { ...members, is: value.is };
  }
  const members = parts
    .filter(({ name }) => both(name))
    .map((part) => [part.name, common(part.shape, value[part.name], inItem)]);
  if (kind === "tree") members.push(["below", common({ kind: "array", item: shape }, value.below)]);
  return inItem && members.some(([, each]) => each === UNKNOWN) ? UNKNOWN : Object.fromEntries(members);
}

function orAnything(value) {
  if (value === UNKNOWN) return { asymmetricMatch: () => true };
  return value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).map(([name, each]) => [name, orAnything(each)]))
    : value;
}

/** Visits each place in a value, with its shape. */
function visit(shape, parent, key, run, side) {
  const value = parent instanceof Map ? parent.get(key) : parent[key];
  if (run(shape, value, parent, key) === false || value === null) return;
  const { kind, item } = shape;
  if (kind === "nullable") visit(item, parent, key, run, side);
  if (kind === "array" || kind === "map") for (const at of [...value.keys()]) visit(item, value, at, run, side);
  if (kind === "union") visit(shape.parts.find(({ name }) => name === value.is).shape, parent, key, run, side);
  if (kind === "struct" || kind === "tree")
    for (const part of partsOn(shape, side)) visit(part.shape, value, part.name, run, side);
  if (kind === "tree") visit({ kind: "array", item: shape }, value, "below", run, side);
}

/** The server changes anything. A page changes numbers and adds items, so that nothing which it does not know has a reason to go. */
function edit(dice, shape, object, name, side) {
  visit(
    shape,
    object,
    name,
    (part, value, parent, key) => {
      if (part.isCase || !dice.oneIn(4)) return true;
      const draw = (inner) => drawValue(dice, inner, side, side === PAGE);
      if (part.kind === "array" && value)
        value.splice(dice.below(value.length + 1), side === SERVER ? dice.below(2) : 0, draw(part.item));
      else if (part.kind === "map" && value) value.set(`${side}-${dice.below(1e6)}`, draw(part.item));
      else if (side === PAGE && part.kind !== "number") return true;
      else if (parent instanceof Map) parent.set(key, draw(part));
      else parent[key] = draw(part);
      return false;
    },
    side,
  );
}

/** Each part of a server's value that the page does not know, as text. */
function unknownIn(shape, object, name) {
  const found = [];
  const text = (value) => JSON.stringify(value, (_, each) => (each instanceof Map ? [...each] : each));
  visit(
    shape,
    object,
    name,
    (part, value) => {
      if (value === null) return;
      if (part.kind === "enum" && common(part, value) === UNKNOWN) found.push(value);
      if (part.kind === "union" && !part.parts.find((each) => each.name === value.is).on[PAGE]) found.push(text(value));
      if (part.kind === "struct" || part.kind === "tree")
        for (const member of part.parts)
          if (!member.on[PAGE] && member.on[SERVER]) found.push(text(value[member.name]));
    },
    SERVER,
  );
  return found;
}

function hasClash(shape) {
  if (shape.kind === "number") return shape.types[PAGE].description.kind === "boolean";
  return shape.item
    ? hasClash(shape.item)
    : !!shape.parts?.some((part) => part.shape && part.on.every(Boolean) && hasClash(part.shape));
}

async function runPair(seed) {
  const dice = new Dice(seed);
  const clashes = { oneIn: () => dice.oneIn(60) };
  const fields = Array.from({ length: 1 + dice.below(4) }, (_, i) => ({
    name: `f${i}`,
    on: sidesOf(dice, i),
    shape: drawShape(dice, dice.below(4), clashes),
    direction: dice.pick([toClient, bidirectional]),
  }));
  const [Ship, PageShip] = [SERVER, PAGE].map((side) =>
    classWith(
      Object.fromEntries(
        partsOn({ parts: fields }, side).map(({ name, shape, direction }) => [
          name,
          [drawValue(dice, shape, side, true), direction, typeOf(shape, side)],
        ]),
      ),
    ),
  );
  const versions = dice.pick([
    [1, 2],
    [2, 1],
  ]);
  const game = simulate({
    classes: { Ship },
    version: versions[0],
    compatibleWith: 1,
    limits: { depth: 100, items: 1e6, storedItems: 1e6, itemsPerSecond: 1e7 },
    delay: dice.below(80),
    seed,
  });
  const errors = [];
  game.world.on("error", (error) => errors.push(error));
  const joining = game.join({ classes: { Ship: PageShip }, version: versions[1], compatibleWith: 1 });
  const shared = fields.filter(({ on }) => on.every(Boolean));
  const clashing = shared.filter(({ shape }) => hasClash(shape));
  if (clashing.length > 0) {
    const { code, message } = await joining.catch((error) => error);
    expect([code, message.split("\n").map((line) => line.split(":")[0])]).toEqual([
      "schema-mismatch",
      clashing.map(({ name }) => `Ship.${name}`),
    ]);
    return "refused";
  }
  const { client, peer, network } = await joining;
  client.on("error", (error) => error.code === "unknown-value" || errors.push(error));
  const ships = [peer, "everyone", null].map((owner) => game.world.spawn(new Ship(), { owner }));
  const expectAgreement = async () => {
    await game.settle();
    for (const ship of ships)
      for (const { name, shape } of shared)
        expect(common(shape, client.get(ship.objectID)[name]), name).toEqual(orAnything(common(shape, ship[name])));
  };
  for (let round = 0; round < 3; round++) {
    for (let tick = 0; tick < 4; tick++) {
      for (const ship of ships)
        for (const { name, shape } of partsOn({ parts: fields }, SERVER)) edit(dice, shape, ship, name, SERVER);
      if (dice.oneIn(12)) network.cut();
      await game.tick();
    }
    await expectAgreement();
    const written = ships
      .slice(0, 2)
      .flatMap((ship) =>
        shared.filter(({ direction }) => direction === bidirectional).map((field) => ({ ship, ...field })),
      );
    // A page that edits what stands in for an unknown value does replace that value.
    const editable = written.filter(
      ({ ship, name, shape }) =>
        !JSON.stringify(common(shape, ship[name]), (_, each) => (each === UNKNOWN ? "?" : each)).includes('"?"') ||
        shape.kind === "enum",
    );
    const before = editable.map(({ ship, name, shape }) => unknownIn(shape, ship, name));
    for (let tick = 0; tick < 3; tick++) {
      for (const { ship, name, shape } of editable) edit(dice, shape, client.get(ship.objectID), name, PAGE);
      await game.tick();
    }
    const wanted = editable.map(({ ship, name, shape }) =>
      structuredClone(common(shape, client.get(ship.objectID)[name])),
    );
    await expectAgreement();
    editable.forEach(({ ship, name, shape }, i) => {
      expect(common(shape, client.get(ship.objectID)[name])).toEqual(wanted[i]);
      const after = unknownIn(shape, ship, name);
      const lost = before[i].filter((text) => !after.includes(text) || !after.splice(after.indexOf(text), 1));
      expect(lost, `lost from ${name}`).toEqual([]);
    });
  }
  expect(errors).toEqual([]);
  return "converged";
}

test("two schemas are refused with their differences, or agree on all that both know and lose nothing else", {
  timeout: 200 * CASES,
}, async () => {
  const outcomes = { refused: 0, converged: 0 };
  for (const seed of [...LOOK_ALIKES, ...Array.from({ length: CASES }, (_, i) => i + 1)])
    outcomes[
      await runPair(seed).catch((error) =>
        Promise.reject(Object.assign(error, { message: `Seed ${seed}: ${error.message}` })),
      )
    ]++;
  expect(outcomes.refused).toBeGreaterThan(0);
  expect(outcomes.converged).toBeGreaterThan(CASES / 2);
});
