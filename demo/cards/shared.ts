import { rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";

export const SOCKET_PATH = "/play";
export const OPPONENT_LEFT = "The other player has left";

/** A card is its rank followed by its suit, such as "10♥". */
const card = t.string({ max: 3 });
export const rankOf = (card: string): string => card.slice(0, -1);
export const suitOf = (card: string): string => card.slice(-1);
export const fits = (card: string, top: string): boolean =>
  rankOf(card) === "8" || rankOf(card) === rankOf(top) || suitOf(card) === suitOf(top);

export class Lobby extends Synchronisable {
  @sync(toClient, t.array(t.struct({ id: t.string(), host: t.string(), open: t.boolean() })))
  tables: { id: string; host: string; open: boolean }[] = [];
}

/** The deck is not here: it never leaves the server. */
export class Table extends Synchronisable {
  @sync(toClient, card) top = "";
  @sync(toClient) turn: Seat | null = null;
  @sync(toClient) winner: Seat | null = null;
}

export class Seat extends Synchronisable {
  @sync(toClient) name = "";
  @sync(toClient) away = false;
  @sync(toClient, t.array(card), { audience: "owner" }) hand: string[] = [];

  /** All that the other player learns of the hand. */
  @sync(toClient) get count(): number {
    return this.hand.length;
  }

  // The server's subclass has the bodies.
  @rpc(toServer, [card]) play(_card: string): void {}
  @rpc(toServer) draw(): void {}
}

export const classes = { Lobby, Table, Seat };
