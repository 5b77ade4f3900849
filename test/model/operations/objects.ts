import { bidirectional, toClient, toServer } from "synchronisable";
import type { Dice } from "../dice.js";
import type { Facts, Game } from "../game.js";
import { byTeam, fieldsOf, masks, type Thing } from "../schema.js";
import type { Operations } from "./index.js";

const AUDIENCES = ["everyone", "everyone", "everyone", "owner", byTeam];

export const onObject = (run: (game: Game, dice: Dice, object: Thing, facts: Facts) => unknown) => (game, dice) => {
  const object = game.anObject(dice);
  return object && run(game, dice, object, game.alive.get(object));
};

function spawn(game: Game, dice: Dice, object: Thing) {
  const owner = game.anOwner(dice);
  const audience = dice.pick(AUDIENCES);
  const onOwnerLeave = dice.pick(["despawn", "keep"] as const);
  masks.set(object, dice.below(16));
  game.world.spawn(object, { owner, audience, onOwnerLeave });
  game.alive.set(object, { owner, audience, leavesWith: onOwnerLeave === "despawn" ? owner : undefined });
  game.log?.(`#${object.objectID}: owner ${object.ownerID}, audience ${audience.name ?? audience}`);
}

export const objects: Operations = {
  spawn: [
    5,
    (game, dice) => {
      const object = new (dice.pick(Object.values(game.classes)))();
      for (const { name, kind, direction } of fieldsOf(object)) {
        if (dice.oneIn(2)) object[name] = kind.make({ dice, targets: game.objects, finite: direction !== toClient });
      }
      spawn(game, dice, object);
      game.objects.push(object);
    },
  ],
  despawn: [
    2,
    onObject((game, _, object) => {
      game.world.despawn(object);
      game.alive.delete(object);
    }),
  ],
  respawn: [
    2,
    (game, dice) => {
      const object = dice.pick(game.objects);
      if (!object) return;
      game.world.despawn(object);
      spawn(game, dice, object);
    },
  ],
  setOwner: [
    4,
    onObject((game, dice, object, facts) => {
      facts.owner = game.anOwner(dice);
      game.world.setOwner(object, facts.owner);
      game.log?.(`#${object.objectID}: owner ${object.ownerID}`);
    }),
  ],
  setMode: [
    3,
    onObject((game, dice, object, facts) => {
      facts.mode = dice.pick([toClient, toServer, bidirectional]);
      object.setObjectMode(facts.mode);
      game.log?.(`#${object.objectID}: mode ${facts.mode}`);
    }),
  ],
  setAudience: [
    3,
    onObject((game, dice, object, facts) => {
      facts.audience = dice.pick(AUDIENCES);
      game.world.setAudience(object, facts.audience);
      game.log?.(`#${object.objectID}: audience ${facts.audience.name ?? facts.audience}`);
    }),
  ],
  changeTeams: [4, onObject((_, dice, object) => masks.set(object, dice.below(16)))],
  sleep: [2, onObject((game, _, object) => game.world.sleep(object))],
  wake: [1, onObject((game, _, object) => game.world.wake(object))],
  override: [
    2,
    onObject((game, dice, object) =>
      game.world.override(object, ...dice.upTo(1, () => dice.pick(fieldsOf(object)).name)),
    ),
  ],
};
