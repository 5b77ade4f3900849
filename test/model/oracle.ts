import { bidirectional, toClient, toServer } from "synchronisable";
import type { Facts, Game, Seat } from "./game.js";
import { fieldsOf, groupNames, type Thing } from "./schema.js";

export const modeOf = (facts: Facts) => facts.mode ?? (facts.owner ? bidirectional : toClient);
export const owns = (peer, facts: Facts) => facts.owner === peer || facts.owner === "everyone";
export function admitsByRight(audience, peer, object, facts: Facts) {
  if (groupNames.has(audience)) return peer.data.groups.has(groupNames.get(audience)(object));
  return audience === "everyone" || (audience === "owner" ? owns(peer, facts) : audience(peer, object));
}
export const admits = (audience, peer, object, facts: Facts) =>
  peer.data.seesAll || admitsByRight(audience, peer, object, facts);

const all = () => true;

export function same(what: string, expected: unknown, actual: unknown) {
  if (expected !== actual) throw new Error(`${what}\n  expected ${expected}\n  but got  ${actual}`);
}

/** Works out from the server's plain objects what a client should hold. */
function checkState(game: Game, { player: { client, peer }, copies }: Seat) {
  const sees = (object: Thing) => {
    const facts = game.alive.get(object);
    const has = !!client.get(object.objectID);
    if (!facts || !admits(facts.audience, peer, object, facts)) return false;
    if (peer.data.seesAll || (facts.owner === peer && !facts.identity)) return true;
    return facts.parent ? sees(facts.parent) : game.sight.covers(game, peer, object, facts, has);
  };
  const visible = [...game.alive.keys()].filter(sees);
  const ids = (objects: Thing[]) => `${objects.map((object) => object.objectID).sort()}`;
  same(`The objects of peer ${peer.id}`, ids(visible), ids(copies.filter((copy) => !copy.destroyed)));
  for (const object of game.alive.keys())
    same(`explain of #${object.objectID} to peer ${peer.id}`, sees(object), game.world.explain(peer, object).visible);
  for (const object of visible) {
    const facts = game.alive.get(object);
    const copy = client.get(object.objectID);
    const where = `Peer ${peer.id}, #${object.objectID}`;
    const mode = modeOf(facts);
    same(`${where}: class`, object.constructor, copy.constructor);
    same(`${where}.ownerID`, facts.owner?.id ?? facts.owner, copy.ownerID);
    same(`${where}: parent`, facts.parent && client.get(facts.parent.objectID), client.parentOf(copy) ?? undefined);
    same(`${where}: identity`, facts.identity ?? null, game.world.identityOf(object));
    same(`${where}.isOwner`, owns(peer, facts), copy.isOwner);
    same(`${where}.objectMode`, mode, copy.objectMode);
    for (const { name, kind, direction, audience } of fieldsOf(object)) {
      const writes = owns(peer, facts) && direction & mode & toServer;
      const receives = admits(audience, peer, object, facts) && (writes || direction & toClient);
      // Held at its last capture: `checkNewcomer` covers it.
      if (receives && !writes && !(mode & toClient)) continue;
      same(
        `${where}.${name}`,
        kind.text(receives ? object[name] : object.constructor.sample[name], sees),
        kind.text(copy[name], all),
      );
    }
  }
}

function checkCallbacks({ player: { client }, copies, mirrors }: Seat) {
  for (const copy of copies) {
    const gone = client.get(copy.objectID) !== copy;
    same(`create and destroy calls of #${copy.objectID}`, `1 ${+gone}`, `${copy.created} ${copy.destroyed}`);
  }
  for (const mirror of mirrors) same(`Peer ${client.peerID}`, undefined, mirror.difference());
}

/** Compares two clients in all that both may see. */
export function checkNewcomer(game: Game, newcomer: Seat, veteran: Seat) {
  const players = [newcomer.player, veteran.player];
  const bothSee = ({ objectID }: Thing) => players.every(({ client }) => client.get(objectID));
  for (const [object, facts] of game.alive) {
    if (!bothSee(object)) continue;
    for (const { name, kind, direction, audience } of fieldsOf(object)) {
      if (direction & toServer && facts.owner === veteran.player.peer) continue;
      if (!players.every(({ peer }) => admits(audience, peer, object, facts))) continue;
      const [fresh, old] = players.map(({ client }) => kind.text(client.get(object.objectID)[name], bothSee));
      same(`Peer ${veteran.player.peer.id} against a newcomer, #${object.objectID}.${name}`, fresh, old);
    }
  }
}

/** Lets everything be delivered, and checks every client. */
export async function checkPromise(game: Game) {
  await game.settle();
  same("Errors", "", game.faults.join("\n"));
  same("A value that no field owns was edited", undefined, game.constants.edited());
  for (const seat of game.seats) {
    same(`The status of peer ${seat.player.client.peerID}`, "connected", seat.player.client.status);
    checkState(game, seat);
    checkCallbacks(seat);
  }
  game.post.check();
}

export function leave(game: Game, seat: Seat) {
  game.seats.splice(game.seats.indexOf(seat), 1);
  // Its login may still be on its way, and would replace that of a later page.
  if (seat.player.client.status !== "connected") game.stragglers.add(seat.name);
  seat.player.network.unstall();
  seat.player.client.close();
  checkCallbacks(seat);
}
