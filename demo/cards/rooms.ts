import { randomInt } from "node:crypto";
import { type Messages, Refusal, World } from "synchronisable";
import { Rooms } from "synchronisable/cluster";
import { sqliteStorage } from "synchronisable/storage";
import { classes, fits, Lobby, OPPONENT_LEFT, Seat, Table } from "./shared.js";

const HAND_SIZE = 5;
const DAY_MS = 24 * 60 * 60 * 1000;
const CARDS = [..."♠♥♦♣"].flatMap((suit) => "A 2 3 4 5 6 7 8 9 10 J Q K".split(" ").map((rank) => rank + suit));

interface Player {
  name: string;
}

export const rooms = new Rooms<Player>({
  storage: sqliteStorage(process.env.SAVE_FILE || "eights.db"),
  guests: true,
  authenticate: (name) => ({ name: (typeof name === "string" && name.trim().slice(0, 16)) || "Anonymous" }),
});

rooms.define("lobby", {}, (room) => {
  const world = new World({ classes, tickRate: 10 });
  const lobby = world.spawn(new Lobby());
  const stop = rooms.watch({ type: "table" }, (tables) => {
    lobby.tables = tables
      .filter(({ metadata }) => metadata.attended)
      .slice(0, 50)
      .map(({ id, metadata, locked }) => ({ id, host: String(metadata.host ?? ""), open: !locked }));
  });
  room.onClose(stop);
  return world;
});

rooms.define("table", { seats: 2, saved: { keepMs: DAY_MS } }, (room) => {
  let table: Table;
  let seats: Seat[] = [];

  /** Takes any card that is neither held nor on top, so played cards come round again and there is no deck to leak. */
  function deal(): string[] {
    const free = CARDS.filter((card) => card !== table.top && !seats.some(({ hand }) => hand.includes(card)));
    return free.length > 0 ? [free[randomInt(free.length)]] : [];
  }

  const other = (seat: Seat): Seat | null => seats.find((each) => each !== seat) ?? null;

  class ServerSeat extends Seat {
    override play(card: string): void {
      if (table.turn !== this) throw new Refusal("It is not your turn");
      if (!this.hand.includes(card) || !fits(card, table.top)) throw new Refusal("You cannot play that card");
      this.hand = this.hand.filter((held) => held !== card);
      table.top = card;
      table.turn = this.count > 0 ? other(this) : null;
      if (this.count === 0) table.winner = this;
    }

    override draw(): void {
      if (table.turn !== this) throw new Refusal("It is not your turn");
      this.hand.push(...deal());
      table.turn = other(this);
    }
  }

  const world = new World<Messages, Player>({ classes: { ...classes, Seat: ServerSeat }, tickRate: 10 });
  world.on("create", () => {
    table = world.spawn(new Table());
  });
  world.on("load", () => {
    [table] = world.all(Table);
    seats = [...world.all(Seat)];
  });
  world.on("join", (peer) => {
    const seat = world.spawn(new ServerSeat(), { owner: peer });
    seat.name = peer.auth.name;
    if (seats.push(seat) === 1) return room.setMetadata({ host: seat.name });
    room.lock();
    for (const { hand } of seats) while (hand.length < HAND_SIZE) hand.push(...deal());
    [table.top] = deal();
    table.turn = seats[0];
  });
  // A seat is kept for a player who has dropped, but nobody should be invited to sit down opposite it.
  const noteAbsences = (): void => {
    for (const seat of seats) seat.away = !seat.owner?.connected;
    room.setMetadata({ attended: seats.some(({ away }) => !away) });
  };
  for (const event of ["load", "join", "drop", "resume"] as const) world.on(event, noteAbsences);
  world.on("leave", () => room.delete(OPPONENT_LEFT));
  return world;
});
