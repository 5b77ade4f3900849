import { Synchronisable, sync } from "synchronisable";

export class Piece extends Synchronisable {
  @sync() x = 0;
  @sync() y = 0;
}

export const classes = { Piece };
