import { toClient } from "synchronisable";
import type { Game } from "../game.js";
import { checkPromise, same } from "../oracle.js";
import { fieldsOf, Thing } from "../schema.js";
import type { Operations } from "./index.js";
import { onObject } from "./objects.js";

const all = () => true;
/** Longer than any display delay, convergence or easing, in ticks. */
const REST = 30;

/** Once everything has come to rest, every display is its instance. */
export async function checkDisplays(game: Game) {
  await game.settle();
  await game.tick(REST);
  await checkPromise(game);
  for (const { motion, player } of game.seats) {
    for (const copy of motion ? player.client.all(Thing) : []) {
      same(`The displayed parent of #${copy.objectID}`, player.client.parentOf(copy), motion.parentOf(copy));
      for (const { name, kind } of fieldsOf(copy)) {
        const what = `Peer ${player.peer.id}, the display of #${copy.objectID}.${name}`;
        // Carrying −0 on by no velocity gives 0, which is drawn in the same place.
        const [held, shown] = [copy, motion.display(copy)].map((each) =>
          kind.text(each[name], all).replace(/-0(?![.\d])/g, "0"),
        );
        same(what, held, shown);
      }
    }
  }
}

export const motion: Operations = {
  control: [
    5,
    (game, dice) => {
      const { motion, player, predicted } = dice.pick(game.seats) ?? {};
      if (!motion) return;
      const copy = dice.pick(player.client.owned(Thing)) ?? dice.pick([...player.client.all(Thing)]);
      if (!copy || copy.ownerID === "everyone") return;
      game.log?.(`peer ${player.client.peerID} controls #${copy.objectID}`);
      // `watchItems` follows the server, so what an item held when it was announced may have been a prediction.
      for (const { name } of game.set ? Object.values(game.classes).flatMap(({ fields }) => fields) : fieldsOf(copy))
        predicted.add(name);
      game.controls.push(motion.control(copy, () => dice.below(1000)));
    },
  ],
  trade: [
    4,
    (game, dice) => {
      const { player, predicted } = dice.pick(game.seats) ?? {};
      const [copy, other] = [0, 1].map(() => player && dice.pick([...player.client.all(Thing)]));
      if (!copy) return;
      game.log?.(`peer ${player.client.peerID} trades between #${copy.objectID} and #${other.objectID}`);
      for (const { name } of [...fieldsOf(copy), ...fieldsOf(other)]) predicted.add(name);
      copy.trade(dice.below(1000), other.objectID > 0 ? other : null);
    },
  ],
  claim: [
    4,
    (game, dice) => {
      const { player } = dice.pick(game.seats) ?? {};
      const copy = player && dice.pick([...player.client.all(Thing)]);
      if (!(copy?.objectID > 0)) return;
      game.log?.(`peer ${player.client.peerID} claims #${copy.objectID}`);
      player.client.claim(copy);
      for (const { name, kind, direction, accessor } of fieldsOf(copy))
        if (direction !== toClient && !accessor && dice.oneIn(2))
          copy[name] = kind.make({ dice, targets: [], finite: true });
    },
  ],
  letGo: [1, (game) => game.controls.shift()?.()],
  teleport: [2, onObject((game, _, object) => game.world.teleport(object))],
  /** A display is kept up to date by differences, so it matters when it was last read. */
  draw: [
    4,
    (game) => {
      for (const { motion, player } of game.seats) for (const copy of player.client.all(Thing)) motion?.display(copy);
      if (!game.options.rewindMs) return;
      for (const peer of game.world.peers)
        for (const object of game.alive.keys())
          for (const read of ["display", "parentOf"]) game.world.seenBy(peer)[read](object);
    },
  ],
};
