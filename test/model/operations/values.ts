import { toServer } from "synchronisable";
import type { Dice } from "../dice.js";
import type { Game, Seat } from "../game.js";
import { advance, edit, type Source } from "../kinds.js";
import { admits, checkPromise, same } from "../oracle.js";
import { type FieldPlan, fieldsOf, Thing } from "../schema.js";
import type { Operations } from "./index.js";
import { onObject } from "./objects.js";

const all = () => true;

function change(game: Game, object: Thing, { name, kind }: FieldPlan, source: Source) {
  object[name] = edit(kind, object[name], source);
  game.log?.(`#${object.objectID}.${name} = ${kind.text(object[name], all)}`);
}

export const mayWrite = (copy: Thing, { direction }: FieldPlan) =>
  copy.isOwner && !!(direction & copy.objectMode & toServer);

/** Has some client edit a field that it may write, or one that it may not. */
export function write(
  game: Game,
  dice: Dice,
  legal: boolean,
  value?: (copy: Thing, field: FieldPlan) => unknown,
): [Seat, Thing, FieldPlan] | undefined {
  const choices = game.seats.flatMap((seat) =>
    [...seat.player.client.all(Thing)].flatMap((copy) =>
      fieldsOf(copy)
        // What is predicted or claimed has no grants before the server's answer, so an alias there would go unseen.
        .filter(
          (field) =>
            mayWrite(copy, field) === legal &&
            (!value || (copy.objectID > 0 && !seat.player.client.connection.replica.objectOf(copy).claimed)),
        )
        .map((field): [Seat, Thing, FieldPlan] => [seat, copy, field]),
    ),
  );
  if (choices.length === 0) return undefined;
  const [seat, copy, field] = dice.pick(choices);
  const { client } = seat.player;
  // A client cannot tell whether an audience function lets it see, and so write, a field.
  if (!legal || typeof field.audience !== "string") seat.tampered.add(field.name);
  // Its setter may change the other of the two.
  if (!legal && field.name.endsWith("Max")) seat.tampered.add(`${field.name[0]}Hp`);
  game.log?.(`by peer ${client.peerID}`);
  if (value) copy[field.name] = value(copy, field);
  else change(game, copy, field, { dice, targets: [...client.all(Thing)], finite: true });
  if (dice.oneIn(2)) client.flush();
  return [seat, copy, field];
}

export const values: Operations = {
  edit: [
    20,
    onObject((game, dice, object) => {
      const field = dice.pick(fieldsOf(object));
      // An owner could not edit, and send back, a value that holds an infinity.
      const source = { dice, targets: game.objects, finite: !!(field.direction & toServer) };
      do change(game, object, field, source);
      while (dice.oneIn(3));
    }),
  ],
  move: [
    4,
    onObject((game, dice, object) => {
      const fields = fieldsOf(object).filter(() => !dice.oneIn(3));
      const gain = dice.pick([0, 0, 1]);
      let speed = dice.pick([1, -1, 3, 40]);
      let ticks = 2 + dice.below(12);
      game.motions.push(() => {
        speed += gain;
        if (ticks-- > 0) for (const { name, kind } of fields) object[name] = advance(kind, object[name], speed);
      });
    }),
  ],
  write: [14, (game, dice) => write(game, dice, true)],
  illegalWrite: [1, (game, dice) => write(game, dice, false)],
  /** Dropping every write would converge too, so one that nothing crosses has to arrive. */
  quietWrite: [
    1,
    async (game, dice) => {
      await checkPromise(game);
      const [seat, copy, field] = write(game, dice, true) ?? [];
      if (!seat || field.validate === "fickle") return;
      const { client, peer } = seat.player;
      const object = game.world.get(copy.objectID) as Thing;
      if (peer.seesAll || !admits(field.audience, peer, object, game.alive.get(object))) return;
      const sees = (target) => game.alive.has(target) && !!client.get(target.objectID);
      const written = field.kind.text(copy[field.name], all);
      await game.settle();
      same(`The write to #${copy.objectID}.${field.name}`, written, field.kind.text(object[field.name], sees));
    },
  ],
};
