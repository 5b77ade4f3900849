import { toClient } from "synchronisable";
import type { Dice } from "../dice.js";
import type { Game, Seat } from "../game.js";
import { fieldsOf, Thing } from "../schema.js";
import type { Operations } from "./index.js";
import { onObject } from "./objects.js";

const loggedIn = (game: Game) => game.seats.filter(({ player }) => player.client.peerID !== 0);

const onSeat = (run: (game: Game, dice: Dice, seat: Seat) => unknown) => (game, dice) => {
  const seat = dice.pick(loggedIn(game));
  if (seat) run(game, dice, seat);
};

export const posts: Operations = {
  send: [
    10,
    onSeat(({ post }, dice, seat) => {
      const way = dice.pick(["up", "down"] as const);
      const sender = way === "up" ? seat.player.client : seat.player.peer;
      if (dice.oneIn(2)) post.expect(seat, way, sender.send("note", post.next()));
      else post.expect(seat, way, sender.request("echo", post.next(), { timeoutMs: Infinity }));
    }),
  ],
  broadcast: [
    2,
    (game) => {
      game.world.broadcast("note", game.post.next());
      for (const seat of loggedIn(game)) game.post.expect(seat, "down");
    },
  ],
  callServer: [
    4,
    onSeat(({ post }, dice, seat) => {
      const copy = dice.pick([...seat.player.client.all(Thing)]);
      if (copy) post.expect(seat, "up", copy.up(post.next()), ["object-gone", "not-owner"]);
    }),
  ],
  callClients: [2, onObject((game, _, object) => object.down(game.post.next()))],
  askOwner: [
    3,
    onObject((game, _, object, { owner }) => {
      const seat = loggedIn(game).find(({ player }) => player.peer === owner);
      if (seat) game.post.expect(seat, "down", object.ask(game.post.next()), ["object-gone"]);
    }),
  ],
  clientSpawn: [
    2,
    onSeat((game, dice, seat) => {
      const { client } = seat.player;
      const object = new (dice.pick(Object.values(game.classes)))();
      for (const { name, kind, direction } of fieldsOf(object)) {
        if (direction !== toClient && dice.oneIn(2)) object[name] = kind.make({ dice, targets: [], finite: true });
      }
      client.spawn(object).catch(({ code }) => {
        if (!["closed", "forgotten", "timeout", "object-gone", "outcome-unknown"].includes(code))
          game.faults.push(`A spawn failed: ${code}`);
      });
    }),
  ],
};
