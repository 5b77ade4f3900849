import {
  bidirectional,
  decorate,
  type Peer,
  predicted,
  rpc,
  Synchronisable,
  sync,
  t,
  toClient,
  toServer,
} from "synchronisable";
import { Dice } from "./dice.js";
import { advance, drawKind, drawWide, edit, type Kind } from "./kinds.js";

export interface FieldPlan {
  name: string;
  kind: Kind;
  direction: number;
  audience;
  validate: "accept" | "fickle" | undefined;
  smoothing: { smooth?: "interpolate" | "reckon-linear" | "reckon-bezier"; tolerance?: number };
  initial(): unknown;
}

/** Peers are in one of two teams, and each object has one bit for each team: two for itself and two for its fields. */
export const masks = new WeakMap<object, number>();
export const byTeam = (peer, object) => ((masks.get(object) >> peer.data.team) & 1) === 1;
const fieldByTeam = (peer, object) => ((masks.get(object) >> peer.data.team) & 4) === 4;

export const fieldsOf = (object): FieldPlan[] => object.constructor.fields;

/** Counts its callbacks. */
export class Thing extends Synchronisable {
  static fields: FieldPlan[] = [];
  /** Its place on the grid, which is not synchronised. */
  spot = { x: 0, y: 0 };
  created = 0;
  destroyed = 0;
  /** Told of every call that arrives, and of each object that the server makes for a client. */
  static listener: { called(object: Thing, serial: number, peer?: Peer): number; made(object: Thing): boolean };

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
  step(seed: number) {
    const dice = new Dice(seed);
    for (const { name, kind, direction } of fieldsOf(this)) {
      if (direction !== toClient) continue;
      const edited = kind.collection && dice.oneIn(3);
      this[name] = edited ? edit(kind, this[name], { dice, targets: [] }) : advance(kind, this[name], seed % 4);
    }
  }

  override destroy() {
    this.destroyed++;
  }
}

const answered = { returns: t.int(), timeoutMs: Infinity };
decorate(Thing, {
  up: rpc(toServer, [t.int()], answered),
  step: predicted(t.int()),
  down: rpc(toClient, [t.int()]),
  ask: rpc(toClient, [t.int()], answered),
});

function drawSmoothing(kind: Kind, dice: Dice): FieldPlan["smoothing"] {
  const steps = (kind.members?.map(([, member]) => member) ?? [kind]).map(({ step }) => step);
  // A drawn quaternion is not of unit length, and its display would be.
  if (!kind.type || kind.name.includes("part") || !steps.every(Boolean) || dice.oneIn(3)) return {};
  const smooth = dice.pick(["interpolate", "reckon-linear", "reckon-bezier"] as const);
  return smooth !== "interpolate" && dice.oneIn(2) ? { smooth, tolerance: 3 * steps[0] } : { smooth };
}

function drawField(seed: number, name: string): FieldPlan {
  const dice = new Dice(seed);
  const direction = dice.pick([toClient, toClient, toClient, bidirectional, bidirectional, toServer]);
  const writable = direction !== toClient;
  const kind = dice.oneIn(30) ? drawWide(dice) : drawKind(dice, writable);
  return {
    name,
    kind,
    direction,
    audience: dice.pick(["everyone", "everyone", "everyone", "everyone", "owner", fieldByTeam]),
    validate: writable ? dice.pick([undefined, undefined, "accept", "fickle"]) : undefined,
    smoothing: drawSmoothing(kind, dice),
    initial: () => kind.make({ dice: new Dice(~seed), targets: [], finite: true }),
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
export function drawClasses(seeds: number[][]): Record<string, typeof Thing> {
  const classes = {};
  seeds.forEach((fieldSeeds, index) => {
    const Base = index > 0 && fieldSeeds[0] % 3 === 0 ? classes[`C${index - 1}`] : Thing;
    const own = fieldSeeds.map((seed, i) => drawField(seed, `${"abc"[index]}${i}`));
    class Drawn extends Base {
      static fields = [...Base.fields, ...own];

      constructor() {
        super();
        for (const field of own) this[field.name] = field.initial();
      }
    }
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
