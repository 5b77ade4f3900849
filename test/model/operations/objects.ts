import { bidirectional, type Peer, toClient, toServer } from "synchronisable";
import type { Dice } from "../dice.js";
import type { Facts, Game } from "../game.js";
import { byTeam, fieldsOf, masks, OBJECT_GROUPS, type Thing } from "../schema.js";
import type { Operations } from "./index.js";

const AUDIENCES = [
  "everyone",
  "everyone",
  "everyone",
  "everyone",
  "everyone",
  "owner",
  "owner",
  byTeam,
  ...OBJECT_GROUPS,
];

export const onObject = (run: (game: Game, dice: Dice, object: Thing, facts: Facts) => unknown) => (game, dice) => {
  const object = game.anObject(dice);
  return object && run(game, dice, object, game.alive.get(object));
};

function spawn(game: Game, dice: Dice, object: Thing) {
  const [owner, title] = game.anOwner(dice);
  const audience = dice.pick(AUDIENCES);
  const onOwnerLeave = dice.pick(["despawn", "keep", undefined] as const);
  const parent = dice.oneIn(3) ? game.anObject(dice) : undefined;
  masks.set(object, dice.below(16));
  game.world.spawn(object, { owner, audience, onOwnerLeave, parent });
  const leavesWith = onOwnerLeave === "keep" ? undefined : (owner as Peer);
  game.alive.set(object, { ...title, audience, parent, onOwnerLeave, leavesWith });
  game.log?.(`#${object.objectID}: in #${parent?.objectID}, identity ${title.identity}, ${onOwnerLeave}`);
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
      game.forget(object);
    }),
  ],
  respawn: [
    2,
    (game, dice) => {
      const object = dice.pick(game.objects);
      if (!object) return;
      game.world.despawn(object);
      game.forget(object);
      spawn(game, dice, object);
    },
  ],
  setOwner: [
    4,
    onObject((game, dice, object, facts) => {
      const [owner, title] = game.anOwner(dice);
      Object.assign(facts, title);
      game.world.setOwner(object, owner);
      game.log?.(`#${object.objectID}: owner ${object.ownerID}, identity ${facts.identity}`);
    }),
  ],
  setParent: [
    7,
    onObject((game, dice, object, facts) => {
      const parent = dice.oneIn(4) ? undefined : game.anObject(dice);
      for (let above = parent; above; above = game.alive.get(above).parent) if (above === object) return;
      facts.parent = parent;
      game.world.setParent(object, parent ?? null);
      game.log?.(`#${object.objectID} goes into #${parent?.objectID}`);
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
