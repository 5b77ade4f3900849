import {
  bidirectional,
  decorate,
  group,
  type Peer,
  predicted,
  Refusal,
  rpc,
  Synchronisable,
  saved,
  sync,
  t,
  toClient,
  toServer,
} from "synchronisable";
import { type Constants, makeConstant } from "./constants.js";
import { Dice } from "./dice.js";
import { advance, drawKind, drawWide, edit, int, type Kind } from "./kinds.js";

export interface FieldPlan {
  name: string;
  kind: Kind;
  direction: number;
  audience;
  validate: "accept" | "fickle" | undefined;
  smoothing: { smooth?: "interpolate" | "reckon-linear" | "reckon-bezier"; tolerance?: number };
  initial(): unknown;
  accessor?: boolean;
  /** Set once the field may hold something that it does not own. */
  borrows?: boolean;
}

/** Peers are in one of two teams, and each object has one bit for each team: two for itself and two for its fields. */
export const masks = {
  get: (object): number => object.mask,
  set: (object, mask: number) => Object.assign(object, { mask }),
};
export const byTeam = (peer, object) => ((masks.get(object) >> peer.data.team) & 1) === 1;
const fieldByTeam = (peer, object) => ((masks.get(object) >> peer.data.team) & 4) === 4;

/** By group audience: its group for an object, as the oracle works it out. */
export const groupNames = new Map<unknown, (object) => number | null>();
function drawnGroup(name: number | ((object) => number | null)) {
  const audience = group(name);
  groupNames.set(audience, typeof name === "function" ? name : () => name);
  return audience;
}
export const OBJECT_GROUPS = [drawnGroup(0), drawnGroup((object) => [0, 1, 2, null][masks.get(object) & 3])];
const FIELD_GROUPS = [drawnGroup(1), drawnGroup((object) => [0, 1, 2, null][masks.get(object) >> 2])];

export const fieldsOf = (object): FieldPlan[] => object.constructor.fields;

/** Counts its callbacks. */
export class Thing extends Synchronisable {
  static fields: FieldPlan[] = [];
  static sample: Thing;
  /** What lies behind its accessors. */
  stored = {};
  /** Its place on the grid, which is not synchronised. */
  spot: { x: number; y: number; size?: number } = { x: 0, y: 0, size: 0 };
  mask = 0;
  created = 0;
  destroyed = 0;
  /** Told of every call that arrives, and of each object that the server makes for a client. */
  static listener: {
    called(object: Thing, serial: number, peer?: Peer): number;
    made(object: Thing): boolean;
    spawned(object: Thing, source: Thing): void;
  };

  override create() {
    if (this.world) return Thing.listener.made(this);
    this.created++;
  }

  up(serial: number, peer?: Peer) {
    return Thing.listener.called(this, serial, peer);
  }

  down(serial: number) {
    Thing.listener.called(this, serial);
  }

  ask(serial: number) {
    return Thing.listener.called(this, serial);
  }

  /** Moves every number that only the server writes, and edits the collections among those fields. */
  step(seed: number, { spawn }) {
    // 0 is the idle input of a set's member, which has to come to rest.
    if (seed === 0) return;
    if (seed % 11 === 0) Thing.listener.spawned(spawn(new (this.constructor as typeof Thing)()), this);
    this.stir(seed);
  }

  /** An optimistic call. */
  trade(seed: number, other: Thing | null) {
    for (const object of new Set([this, other ?? this])) object.stir(seed, false);
    if (seed % 5 === 0) throw new Refusal("Halfway");
  }

  stir(seed: number, rounded = true) {
    const dice = new Dice(seed);
    for (const { name, kind, direction, borrows } of fieldsOf(this)) {
      if (direction !== toClient) continue;
      // A step may be given a rounded copy of a constant, and editing that counts as editing the constant.
      if (borrows) makeConstant(this[name]);
      const edited = kind.collection && dice.oneIn(rounded ? 3 : 1);
      this[name] = edited ? edit(kind, this[name], { dice, targets: [] }) : advance(kind, this[name], seed % 4);
    }
  }

  override destroy() {
    this.destroyed++;
  }
}

const answered = { returns: t.int(), timeoutMs: Infinity };
decorate(Thing, {
  spot: saved(),
  mask: saved(),
  up: rpc(toServer, [t.int()], answered),
  step: predicted(t.int()),
  trade: rpc(toServer, [t.int(), t.ref(() => Thing)], { predict: true, callers: "everyone", timeoutMs: Infinity }),
  down: rpc(toClient, [t.int()]),
  ask: rpc(toClient, [t.int()], answered),
});

function drawSmoothing(kind: Kind, dice: Dice): FieldPlan["smoothing"] {
  const steps = (kind.members?.map(([, member]) => member) ?? [kind]).map(({ step }) => step);
  // A drawn quaternion is not of unit length, and its display would be.
  if (!kind.type || kind.name.includes("part") || !steps[0] || !steps.every(Boolean) || dice.oneIn(3)) return {};
  const smooth = dice.pick(["interpolate", "reckon-linear", "reckon-bezier"] as const);
  return smooth !== "interpolate" && dice.oneIn(2) ? { smooth, tolerance: 3 * steps[0] } : { smooth };
}

/** The ways in which games give a field its first value. */
function drawInitial(
  kind: Kind,
  seed: number,
  name: string,
  constants: Constants,
): Pick<FieldPlan, "initial" | "borrows"> {
  const dice = new Dice(seed ^ 0x5bd1e995);
  const make = (from = new Dice(~seed)) => kind.make({ dice: from, targets: [], finite: true });
  const constant = (value) => constants.add(`The default of ${name}`, value, dice.oneIn(3));
  const habit = dice.below(8);
  if (habit === 0) return { initial: () => make(dice) };
  if (habit === 1) {
    const shared = constant(make());
    return { initial: () => shared, borrows: true };
  }
  if (habit === 2) {
    // Two equal constants cannot be told from one constructor that makes its value afresh.
    const table = [
      ...new Map([0, 1, 2].map(() => make(dice)).map((value) => [kind.text(value, () => true), value])).values(),
    ].map(constant);
    let next = 0;
    return { initial: () => table[next++ % table.length], borrows: true };
  }
  const [member] = habit === 3 ? (kind.members?.[0] ?? []) : [];
  const inner = member && constant(make()[member]);
  return { initial: () => (member ? Object.assign(make(), { [member]: inner }) : make()), borrows: !!member };
}

/** Two accessors, of which the one that is set first is clamped to the other. */
function drawClamped(dice: Dice, prefix: string): FieldPlan[] {
  const direction = dice.pick([toClient, bidirectional]);
  const plan = {
    kind: int,
    direction,
    audience: "everyone",
    validate: undefined,
    smoothing: {},
    initial: () => 3,
    accessor: true,
  };
  return ["Hp", "Max"].map((name) => ({ ...plan, name: prefix + name }));
}

function defineAccessor(prototype: object, { name }: FieldPlan) {
  Object.defineProperty(prototype, name, {
    get() {
      return this.stored[name];
    },
    set(value) {
      const [hp, max] = ["Hp", "Max"].map((ending) => name[0] + ending);
      this.stored[name] = value;
      if (this.stored[hp] > this.stored[max]) this.stored[hp] = this.stored[max];
    },
  });
}

function drawField(seed: number, name: string, constants: Constants): FieldPlan {
  const dice = new Dice(seed);
  const direction = dice.pick([toClient, toClient, toClient, bidirectional, bidirectional, toServer]);
  const writable = direction !== toClient;
  const kind = dice.oneIn(30) ? drawWide(dice) : drawKind(dice, writable);
  return {
    name,
    kind,
    direction,
    audience: dice.pick([...Array(8).fill("everyone"), "owner", "owner", fieldByTeam, ...FIELD_GROUPS]),
    validate: writable ? dice.pick([undefined, undefined, "accept", "fickle"]) : undefined,
    smoothing: drawSmoothing(kind, dice),
    ...drawInitial(kind, seed, name, constants),
    accessor: dice.oneIn(8),
  };
}

function validator({ name, kind, validate }: FieldPlan, dice: Dice) {
  if (validate !== "fickle") return validate && ((next) => next);
  return (next, previous, object) => {
    const roll = dice.below(6);
    if (roll === 0) throw new Error("planned");
    if (roll === 1) object.world.override(object, name);
    return roll === 2 ? previous : roll === 3 ? kind.make({ dice, targets: [], finite: true }) : next;
  };
}

/** One class for each list of seeds, with one field for each seed. Some extend the class before them. */
export function drawClasses(seeds: number[][], constants: Constants): Record<string, typeof Thing> {
  const classes = {};
  seeds.forEach((fieldSeeds, index) => {
    const Base = index > 0 && fieldSeeds[0] % 3 === 0 ? classes[`C${index - 1}`] : Thing;
    const own = fieldSeeds.map((seed, i) => drawField(seed, `${"abc"[index]}${i}`, constants));
    if (fieldSeeds[0] % 5 === 0) own.push(...drawClamped(new Dice(fieldSeeds[0]), "abc"[index]));
    class Drawn extends Base {
      static fields = [...Base.fields, ...own];

      constructor() {
        super();
        for (const field of own) this[field.name] = field.initial();
        // The first instance is the library's sample, and what it holds is the class's initial values.
        if (new.target === Drawn && !Object.hasOwn(Drawn, "sample")) Drawn.sample = this;
      }
    }
    for (const field of own) if (field.accessor) defineAccessor(Drawn.prototype, field);
    const members = own.map((field, i) => {
      const { name, kind, direction, audience } = field;
      const options = { ...field.smoothing, audience, validate: validator(field, new Dice(fieldSeeds[i])) };
      return [name, kind.type ? sync(direction, kind.type, options) : sync(direction, options)];
    });
    decorate(Drawn, Object.fromEntries(members));
    classes[`C${index}`] = Drawn;
  });
  return classes;
}
