import type { Dice } from "../dice.js";
import type { Game, Seat } from "../game.js";
import { leave } from "../oracle.js";
import type { Operations } from "./index.js";

const earlyCuts = new WeakMap<Seat, number>();

function cut(game: Game, dice: Dice, seat: Seat) {
  const { client, network } = seat.player;
  const early = client.peerID === 0;
  // A first login is given up when it goes silent, or breaks a fourth time.
  if (early && earlyCuts.set(seat, (earlyCuts.get(seat) ?? 0) + 1).get(seat) > 3) return;
  const silent = !early && game.options.limits.silenceMs < 1e6 && dice.oneIn(3);
  game.log?.(`peer ${client.peerID} is cut${silent ? " silently" : ""}`);
  network.cut({ silent });
}

/** Cuts a link as some packet is sent, which may be any of a login or a resume. */
function cutSoon(game: Game, dice: Dice, seat: Seat) {
  let packets = dice.below(8);
  const stop = seat.player.network.tap(() => {
    if (packets-- > 0) return;
    stop();
    cut(game, dice, seat);
  });
  game.traps.push(stop);
}

export const cuts: Operations = {
  cut: [
    4,
    (game, dice) => {
      const seat = dice.pick(game.seats);
      if (!seat) return;
      if (!dice.oneIn(3)) cut(game, dice, seat);
      if (!dice.oneIn(3)) cutSoon(game, dice, seat);
    },
  ],
  reload: [
    2,
    (game, dice) => {
      const seat = dice.pick(game.seats.filter(({ name, player }) => name && player.client.status === "connected"));
      if (!seat) return;
      // The old page goes without a goodbye.
      cut(game, dice, seat);
      leave(game, seat);
      const page = game.dial({ auth: seat.name, delay: dice.pick([0, 100]) });
      if (dice.oneIn(2)) cutSoon(game, dice, page);
    },
  ],
};
