import { message, type Peer, t } from "synchronisable";
import type { Game, Seat } from "./game.js";
import { same } from "./oracle.js";
import { masks, Thing } from "./schema.js";

export const messages = { note: message(t.int()), echo: message(t.int(), t.int()) };

/** A message, request or call to or from one client. */
interface Item {
  serial: number;
  seat: Seat;
  /** It is owed only for as long as this login lasts. */
  peerID: number;
  /** The failures that may stand in for its delivery. */
  excuses: string[];
  /** "pending", "answered" or an error's code. A plain message has none. */
  outcome?: string;
  receiver: unknown;
}

/** Numbers everything that is sent, and checks that it arrives in order and once. */
export class Post {
  onEcho: ((serial: number) => void) | undefined;
  private serial = 0;
  private items: Item[] = [];
  /** What has arrived at each seat, and from each peer. */
  private readonly arrived = new Map<unknown, number[]>();

  constructor(private readonly game: Game) {
    const { world } = game;
    for (const name of Object.keys(messages))
      world.handle(name, (serial, peer) => {
        this.onEcho?.(serial);
        return this.arrive(peer, serial);
      });
    for (const Class of Object.values(game.classes)) world.allowSpawn(Class);
    Thing.listener = {
      spawned: (object, source) => game.noteSpawn(object, source),
      called: (object, serial, peer) =>
        this.arrive(
          peer ??
            game.seats.find(
              ({ player, copies }) =>
                copies.includes(object) ||
                player.client.connection.replica.objects.get(object.objectID)?.instance === object,
            ),
          serial,
        ),
      made(object) {
        const owner = object.owner as Peer;
        masks.set(object, 15);
        game.alive.set(object, { owner, audience: "everyone", leavesWith: owner });
        game.objects.push(object);
        return true;
      },
    };
  }

  listen(seat: Seat) {
    for (const name of Object.keys(messages)) seat.player.client.handle(name, (serial) => this.arrive(seat, serial));
  }

  next(): number {
    this.game.log?.(`post ${this.serial + 1}`);
    return ++this.serial;
  }

  /** Notes that the last serial is under way between this client and the server. */
  expect(seat: Seat, way: "up" | "down", answer?: unknown, excuses: string[] = []) {
    const { client, peer } = seat.player;
    const { serial } = this;
    const item: Item = { serial, seat, peerID: client.peerID, excuses, receiver: way === "up" ? peer : seat };
    this.items.push(item);
    if (!(answer instanceof Promise)) return;
    item.outcome = "pending";
    answer.then(
      (result) => Object.assign(item, { outcome: result === -serial ? "answered" : `answered ${result}` }),
      ({ code }) => Object.assign(item, { outcome: code }),
    );
  }

  /** For when everything has been delivered. */
  check() {
    for (const { serial, seat, peerID, excuses, outcome, receiver } of this.items.splice(0)) {
      if (!this.game.seats.includes(seat)) continue;
      if (seat.player.client.peerID !== peerID) {
        same(`Post ${serial} of a forgotten client is pending`, false, outcome === "pending");
        continue;
      }
      const excused = excuses.includes(outcome);
      same(`Post ${serial} (${outcome}) has arrived`, !excused, !!this.arrived.get(receiver)?.includes(serial));
      if (outcome && !excused) same(`The outcome of post ${serial}`, "answered", outcome);
    }
  }

  private arrive(receiver: unknown, serial: number): number {
    const serials = this.arrived.get(receiver) ?? [];
    // Without a receiver, the client is one that the fuzzer feeds.
    if (receiver && serial <= serials.at(-1)) this.game.faults.push(`Post ${serial} came after ${serials.at(-1)}`);
    this.arrived.set(receiver, [...serials, serial]);
    return -serial;
  }
}
