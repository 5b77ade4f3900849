import type { Client } from "synchronisable";
import { fits, Lobby, Seat, suitOf, Table } from "../shared.js";
import { button, element, offer, refill } from "./dom.js";

const faceOf = (card: string): string => ("♥♦".includes(suitOf(card)) ? "card red" : "card");
const picture = (text: string, className: string): HTMLElement =>
  Object.assign(document.createElement("div"), { textContent: text, className });

export function drawLobby(client: Client, join: (id: string) => void): void {
  const tables = (client.one(Lobby)?.tables ?? []).map(({ id, host, open }) =>
    open ? button(`Join ${host}`, "", () => join(id)) : button(`${host} is playing`, ""),
  );
  refill(element("tables"), tables, element("create"));
}

export function drawTable(client: Client): void {
  const table = client.one(Table);
  const [me] = client.owned(Seat);
  if (!table || !me) return;
  const them = [...client.all(Seat)].find((seat) => seat !== me);
  const myTurn = table.turn === me;
  const canMove = myTurn && !client.stalled;

  element("opponent").textContent = them ? `${them.name}${them.away ? " (away)" : ""}` : "";
  element("theirs").replaceChildren(...Array.from({ length: them?.count ?? 0 }, () => picture("", "card back")));
  element("top").replaceChildren(table.top && picture(table.top, faceOf(table.top)));
  const draw = offer(element("draw"), canMove ? () => me.draw() : undefined);
  const hand = me.hand.map((card) =>
    button(card, faceOf(card), canMove && fits(card, table.top) ? () => me.play(card) : undefined),
  );
  refill(element("hand"), hand, draw);
  if (table.winner) element("status").textContent = table.winner === me ? "You win!" : `${table.winner.name} wins`;
  else element("status").textContent = myTurn ? "Your turn" : `Waiting for ${them?.name ?? "a second player"}`;
}
