import type { World } from "../../server/world.js";
import type { LiveRoom } from "./room.js";

/** Keeps rooms that have no save from one run of a game's code to the next. */
export interface RoomsKeeper {
  /** The ID of a room that the game itself makes: `fresh`, or the one that it had in the last run. */
  idFor(type: string, fresh: string): string;
  /** Takes the place of the world's `create` event. */
  begin(room: LiveRoom, world: World): void;
}

/** The Vite plugin puts its keeper here. */
export const development: { keeper?: RoomsKeeper } = {};
