import type { Meter } from "../harness/meter.js";
import type { Scene, Unit } from "./scene.js";

/** Puts the scene's objects on a library's server, which charges all its later work to `meter`. */
export type Library = (scene: Scene, meter: Meter) => Server;

export interface Server {
  /** In the order of `scene.units`. */
  objects: Unit[];
  /** Sends what has changed, and has every client take it in. */
  tick(): void;
  /** Resolves once a new client has the whole state. */
  join(): Promise<Replica>;
}

export interface Replica {
  objects(): Iterable<Unit>;
  leave(): void;
  /** Lets go of the client without telling the server, so that the heap shows each side's share. */
  abandon(): void;
}
