import { bidirectional, Refusal, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";

export const SHAPES = ["cube", "ball", "cone", "ring"] as const;
export type Shape = (typeof SHAPES)[number];

export const SEATS = 6;
/** How far a toy may go from the middle of the table, along each axis. */
export const REACH = 6;

const across = t.fixed(0.01, { min: -REACH, max: REACH });
const place = t.struct({ x: across, y: t.fixed(0.01, { min: 0, max: 1 }), z: across });

/** A player's place at the table, owned by that player. */
export class Mat extends Synchronisable {
  @sync(toClient, t.int()) seat = 0;
}

export class Toy extends Synchronisable {
  @sync(toClient, t.enum(SHAPES)) shape: Shape = "cube";
  @sync(bidirectional, place, { smooth: "interpolate" }) position = { x: 0, y: 0, z: 0 };

  /** Only the owner may call this, so nobody can take a toy. */
  @rpc(toServer, [t.ref(() => Mat)])
  give(mat: Mat | null): void {
    if (!mat?.owner) throw new Refusal("That player has left");
    this.world.setOwner(this, mat.owner);
  }
}

export const classes = { Mat, Toy };
