import type { Dice } from "../dice.js";
import type { Game } from "../game.js";
import type { Operations } from "./index.js";
import { onObject } from "./objects.js";

const aSpot = (dice: Dice) => ({ x: dice.below(13) - 6, y: dice.below(5) - 2 });

function look(game: Game, dice: Dice, peer) {
  if (!peer || !game.sight.hasGrid) return;
  const follow = dice.oneIn(2) && game.anObject(dice);
  const half = dice.pick([2, 4, 4, 20]);
  const size = { halfWidth: half, halfHeight: half, margin: dice.below(3) };
  peer.view = dice.oneIn(8) ? null : { ...(follow ? { follow } : aSpot(dice)), ...size };
  game.sight.views.set(peer, peer.view);
  game.log?.(`peer ${peer.id}: ${JSON.stringify(peer.view && { ...peer.view, follow: follow?.objectID })}`);
}

/** Gives newcomers a view, and some a budget that their first state has to stream through. */
export function equipPeers(game: Game, dice: Dice) {
  game.world.on("join", (peer) => {
    look(game, dice, peer);
    for (const _ of [0, 1]) regroup(game, dice, peer);
    if (dice.oneIn(4)) setBudget(game, dice, peer);
  });
}

function setBudget(game: Game, dice: Dice, peer) {
  if (!peer) return;
  peer.bytesPerSecond = dice.pick([60, 60, 200, 1000, Infinity]);
  game.log?.(`peer ${peer.id}: ${peer.bytesPerSecond} bytes a second`);
}

function regroup(game: Game, dice: Dice, peer) {
  if (!peer) return;
  const name = dice.below(3);
  const change = peer.data.groups.has(name) ? "delete" : "add";
  for (const groups of [peer.groups, peer.data.groups]) groups[change](name);
  game.log?.(`peer ${peer.id}: groups ${[...peer.groups]}`);
}

export const views: Operations = {
  look: [3, (game, dice) => look(game, dice, dice.pick([...game.world.peers]))],
  travel: [
    6,
    onObject((game, dice, object) => {
      object.spot = { ...aSpot(dice), size: dice.pick([undefined, undefined, 0, 0.5, 3]) };
      game.log?.(`#${object.objectID} goes to ${JSON.stringify(object.spot)}`);
    }),
  ],
  regroup: [4, (game, dice) => regroup(game, dice, dice.pick([...game.world.peers]))],
  seeAll: [
    2,
    (game, dice) => {
      const peer = dice.pick([...game.world.peers]);
      if (peer) peer.seesAll = peer.data.seesAll = !peer.seesAll && dice.oneIn(2);
      game.log?.(`peer ${peer?.id}: seesAll ${peer?.seesAll}`);
    },
  ],
  budget: [2, (game, dice) => setBudget(game, dice, dice.pick([...game.world.peers]))],
  prioritise: [1, onObject((game, dice, object) => game.world.setPriority(object, dice.pick([0.1, 1, 10])))],
};
