import { bidirectional, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { play } from "./game.js";

const actor = t.ref(() => Actor);
const point = t.struct({ x: t.int(), y: t.int() });

/** One field of each kind that the engine treats differently. */
export class Actor extends Synchronisable {
  @sync(toClient) hp = 100;
  @sync(toClient, t.int()) x = 0;
  @sync(toClient, point) spot = { x: 0, y: 0 };
  @sync(toClient, t.array(t.int())) bag: number[] = [];
  @sync(toClient, actor) friend: Actor | null = null;
  @sync(toClient, t.array(actor)) crew: Actor[] = [];
  @sync(toClient, { audience: "owner" }) secret = 0;
  @sync(bidirectional, t.int()) score = 0;
  @sync(bidirectional) name = "";
  @sync(bidirectional, point) aim = { x: 0, y: 0 };
  @sync(bidirectional, actor) pick: Actor | null = null;
  @sync(toServer) jump = false;
}
export const classes = { Actor };

export const actorWith = (values: Partial<Actor>) => Object.assign(new Actor(), values);

/** The `classes` of a client whose actors call `hooks.create(actor)` and `hooks.destroy(actor)`. */
export function hooked(hooks: { create?(actor: Actor): unknown; destroy?(actor: Actor): unknown }) {
  class Hooked extends Actor {
    override create() {
      return hooks.create?.(this);
    }
    override destroy() {
      hooks.destroy?.(this);
    }
  }
  return { classes: { Actor: Hooked } };
}

/** Alice and Bob, in step, and one object of the first class, which Alice owns. `mine` and `theirs` are their copies. */
export async function duo(options = {}) {
  const settings = { classes, ...options };
  const game = play(settings);
  const [alice, bob] = [await game.join(), await game.join()];
  const actor = game.world.spawn(new (Object.values(settings.classes)[0])(), { owner: alice.peer });
  await game.settle();
  return { ...game, alice, bob, actor, mine: alice.see(actor), theirs: bob.see(actor) };
}

/** The values that a watcher of this field is given from now on. */
export function history({ client }, object, field: string) {
  const values: unknown[] = [];
  client.watch(object, field, (value) => values.push(value));
  return values;
}

/** How this player's connection ends, filled in when it does. */
export function ending({ client }) {
  const end: { code?: string; message?: string } = {};
  client.on("status", (_, reason) => reason && Object.assign(end, { code: reason.code, message: reason.message }));
  return end;
}

/** The code of each peer's leaving from now on. */
export function leavings(world) {
  const codes: string[] = [];
  world.on("leave", (_, reason) => codes.push(reason.code));
  return codes;
}

export function boom(): never {
  throw new Error("boom");
}
