import { bidirectional, message, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { REACH } from "./layout.js";

export const SHAPES = ["cube", "ball", "cone", "ring"] as const;
export type Shape = (typeof SHAPES)[number];

const across = t.fixed(0.01, { min: -REACH, max: REACH });
const place = t.struct({ x: across, y: t.fixed(0.01, { min: 0, max: 1 }), z: across });

/** A player's place at the table, owned by that player. */
export class Mat extends Synchronisable {
  @sync(toClient, t.int()) seat = 0;
}

/** Owned by whoever holds it or has it on their mat. Otherwise it is anybody's to claim. */
export class Toy extends Synchronisable {
  @sync(toClient, t.enum(SHAPES)) shape: Shape = "cube";
  @sync(bidirectional, place, { smooth: "interpolate" }) position = { x: 0, y: 0, z: 0 };

  // Only the owner may call these. The server's subclass has the bodies.
  @rpc(toServer, [t.ref(() => Mat)]) drop(_onto: Mat | null): void {}
  @rpc(toServer) discard(): void {}
}

export const classes = { Mat, Toy };
export const messages = { notice: message(t.string()) };
