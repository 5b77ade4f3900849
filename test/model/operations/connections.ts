import { checkPromise, leave } from "../oracle.js";
import type { Operations } from "./index.js";

export const connections: Operations = {
  tick: [20, (game, dice) => game.tick(dice.pick([1, 1, 1, 2, 4]))],
  settle: [1, checkPromise],
  join: [
    2,
    (game, dice) => {
      const auth = dice.oneIn(3) ? undefined : dice.below(2 ** 30);
      // A step that is run again draws the same name, and two pages of one player would replace each other.
      if (game.seats.length >= 4 || game.names.has(auth)) return;
      return game.dial({
        auth,
        delay: dice.pick([0, 0, 100, 300]),
        jitter: dice.pick([0, 0, 300]),
        bandwidth: dice.pick([Infinity, Infinity, 5000]),
        ...(dice.oneIn(2) && {
          datagrams: true,
          // Resends can take longer than a short silence, and a peer would then go at moments that no step has chosen.
          loss: dice.pick([0, 0.05, 0.2]) * Number(game.options.limits.silenceMs >= 1e6),
          reorder: 0.2,
          duplicate: 0.1,
          damage: 0.1,
        }),
      });
    },
  ],
  comeBack: [
    1,
    (game, dice) => {
      const auth = dice.pick(
        [...game.names].filter((name) => !game.stragglers.has(name) && game.seats.every((seat) => seat.name !== name)),
      );
      return auth && game.seats.length < 4 && game.dial({ auth });
    },
  ],
  leave: [1, (game, dice) => game.seats.length > 0 && leave(game, dice.pick(game.seats))],
  stall: [
    3,
    (game, dice) =>
      dice.pick(game.seats)?.player.network.stall(dice.pick(["up", "down", undefined]), { socketOnly: dice.oneIn(3) }),
  ],
  blockUdp: [
    1,
    (game, dice) => Object.assign(dice.pick(game.seats)?.player.network ?? {}, { udpBlocked: dice.oneIn(2) }),
  ],
  unstall: [3, (game, dice) => dice.pick(game.seats)?.player.network.unstall()],
};
