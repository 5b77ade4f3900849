import type { Client } from "synchronisable";
import { byID } from "../../common/dom.js";
import { fits, Lobby, Seat, suitOf, Table } from "../shared.js";
import { button, offer, refill } from "./dom.js";

const faceOf = (card: string): string => ("♥♦".includes(suitOf(card)) ? "card red" : "card");
const picture = (text: string, className: string): HTMLElement =>
  Object.assign(document.createElement("div"), { textContent: text, className });

export function drawLobby(client: Client, join: (id: string) => void): void {
  const tables = (client.one(Lobby)?.tables ?? []).map(({ id, host, open }) =>
    open ? button(`Join ${host}`, "", () => join(id)) : button(`${host} is playing`, ""),
  );
  refill(byID("tables"), tables, byID("create"));
}

export function drawTable(client: Client): void {
  const table = client.one(Table);
  const [me] = client.owned(Seat);
  if (!table || !me) return;
  const them = [...client.all(Seat)].find((seat) => seat !== me);
  const myTurn = table.turn === me;
  const canMove = myTurn && !client.stalled;

  byID("opponent").textContent = them ? `${them.name}${them.away ? " (away)" : ""}` : "";
  byID("theirs").replaceChildren(...Array.from({ length: them?.count ?? 0 }, () => picture("", "card back")));
  byID("top").replaceChildren(table.top && picture(table.top, faceOf(table.top)));
  const draw = offer(byID("draw"), canMove ? () => me.draw() : undefined);
  const hand = me.hand.map((card) =>
    button(card, faceOf(card), canMove && fits(card, table.top) ? () => me.play(card) : undefined),
  );
  refill(byID("hand"), hand, draw);
  if (table.winner) byID("status").textContent = table.winner === me ? "You win!" : `${table.winner.name} wins`;
  else byID("status").textContent = myTurn ? "Your turn" : `Waiting for ${them?.name ?? "a second player"}`;
}
