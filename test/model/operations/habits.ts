// What games do with values when nobody has told them not to.
import { bidirectional, toClient } from "synchronisable";
import { makeConstant } from "../constants.js";
import type { Dice } from "../dice.js";
import type { Game } from "../game.js";
import { edit } from "../kinds.js";
import { checkPromise, modeOf, same } from "../oracle.js";
import { type FieldPlan, fieldsOf, type Thing } from "../schema.js";
import type { Operations } from "./index.js";
import { onObject } from "./objects.js";
import { write } from "./values.js";

const all = () => true;
const pools = new WeakMap<FieldPlan, unknown[]>();

/** One of a field's few constants, which both sides and all objects share. */
function constantFor(game: Game, dice: Dice, field: FieldPlan) {
  const make = () =>
    game.constants.add(
      `A constant of ${field.name}`,
      field.kind.make({ dice, targets: [], finite: true }),
      dice.oneIn(3),
    );
  field.borrows = true;
  if (!pools.has(field)) pools.set(field, [make(), make()]);
  game.log?.(`a constant for ${field.name}`);
  return dice.pick(pools.get(field));
}

async function aliasOnServer(game: Game, dice: Dice, object: Thing, facts) {
  const field = dice.pick(fieldsOf(object));
  const source = dice.pick(
    [...game.alive.keys()].filter((other) => other !== object && fieldsOf(other).includes(field)),
  );
  if (!source || !(modeOf(facts) & toClient)) return;
  field.borrows = true;
  const value = makeConstant(source[field.name]);
  game.log?.(`#${object.objectID}.${field.name} = that of #${source.objectID}`);
  object[field.name] = value;
  game.world.changed(object);
  game.world.changed(source);
  // The world learns of it at its next send.
  await game.tick(game.options.tickRate / game.options.sendRate);
  const held = [object, source].every((each) => game.alive.has(each) && each[field.name] === value);
  if (held) game.constants.add(`The alias in ${field.name}`, value);
}

/** Two clients edit one field before either hears of the other. */
async function crossWrites(game: Game, dice: Dice, object: Thing, facts) {
  const open = ({ direction, audience, validate, smoothing, name }: FieldPlan) =>
    direction !== toClient &&
    audience === "everyone" &&
    validate !== "fickle" &&
    !smoothing.tolerance &&
    name.length === 2;
  const field = dice.pick(fieldsOf(object).filter(open));
  if (!field) return;
  Object.assign(facts, { owner: "everyone", identity: undefined, mode: bidirectional });
  game.world.setOwner(object, "everyone");
  object.setObjectMode(bidirectional);
  await checkPromise(game);
  // A client is told of a field's losses once a second.
  await game.tick(game.options.tickRate);
  const seats = game.seats
    .filter(({ player }) => player.client.get(object.objectID) && !player.peer.seesAll)
    .slice(0, 2);
  const { name, kind } = field;
  // A claim may have been on its way.
  if (seats.length < 2 || !game.alive.has(object) || facts.owner !== "everyone" || object[name] === null) return;
  const source = { dice, targets: [], finite: true };
  const before = kind.text(object[name], all);
  const size = (value) => value.length ?? value.size ?? Object.keys(value).length;
  let expected = kind.collection ? size(object[name]) : 0;
  const keys = new Set();
  const lossesBefore = seats[0].losses + seats[1].losses;
  const written = seats.map(({ player }) => {
    const copy = player.client.get(object.objectID);
    const value = copy[name];
    if (kind.collection === "array") {
      copy[name] = [...value, kind.item.make(source)];
      expected++;
    } else if (kind.key) {
      const key = kind.key.make(source);
      const isMap = value instanceof Map;
      if (Object(key) !== key && !keys.has(key) && !(isMap ? value.has(key) : key in value)) {
        copy[name] = isMap
          ? new Map([...value, [key, kind.item.make(source)]])
          : { ...value, [key]: kind.item.make(source) };
        keys.add(key);
        expected++;
      }
    } else if (kind.step) {
      copy[name] = edit(kind, value, source);
    }
    player.client.flush();
    return kind.text(copy[name], all);
  });
  game.log?.(`#${object.objectID}.${name} is written as ${written.join(" and ")}`);
  await checkPromise(game);
  const losses = seats[0].losses + seats[1].losses - lossesBefore;
  if (kind.step) {
    same(`Lost writes to ${name}`, +(new Set([before, ...written]).size === 3), losses);
  } else if (kind.collection === "array" || kind.key) {
    same(`Items and lost writes of ${name}`, `${expected} 0`, `${size(object[name])} ${losses}`);
  }
}

export const habits: Operations = {
  serverConstant: [
    4,
    onObject((game, dice, object) => {
      const field = dice.pick(fieldsOf(object));
      object[field.name] = constantFor(game, dice, field);
    }),
  ],
  clientConstant: [4, (game, dice) => write(game, dice, !dice.oneIn(5), (_, field) => constantFor(game, dice, field))],
  serverAlias: [2, onObject(aliasOnServer)],
  clientAlias: [
    2,
    (game, dice) => {
      const [seat] =
        write(game, dice, true, (copy, field) => {
          const { copies } = game.seats.find((seat) => seat.copies.includes(copy));
          const source = dice.pick(
            copies.filter((other) => other !== copy && !other.destroyed && fieldsOf(other).includes(field)),
          );
          // A client looks at once only at what it knows that it may write, and does not pace.
          if (!source || field.audience !== "everyone" || field.smoothing.tolerance) return copy[field.name];
          game.log?.(`#${copy.objectID}.${field.name} = that of #${source.objectID}`);
          return game.constants.add(`The client's alias in ${field.name}`, source[field.name]);
        }) ?? [];
      seat?.player.client.flush();
    },
  ],
  crossWrites: [2, onObject(crossWrites)],
  editSleeper: [
    2,
    onObject((game, dice, object) => {
      game.world.sleep(object);
      const { name, kind, direction } = dice.pick(fieldsOf(object));
      const handed = game.world.get(object.objectID) as Thing;
      handed[name] = edit(kind, handed[name], { dice, targets: game.objects, finite: direction !== toClient });
    }),
  ],
};
