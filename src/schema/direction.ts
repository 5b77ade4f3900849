import { checkOption } from "../errors.js";

/** From the server to the clients. */
export const toClient = 0x1;
/** From the owner to the server, and no further. */
export const toServer = 0x2;
/** From the owner to the server, and from there to every client. */
export const bidirectional = 0x3;

export type Direction = typeof toClient | typeof toServer | typeof bidirectional;

export const DIRECTION_NAMES = ["", "toClient", "toServer", "bidirectional"];

export function checkDirection(where: string, direction: unknown): asserts direction is Direction {
  checkOption(
    direction === toClient || direction === toServer || direction === bidirectional,
    `${where} takes a direction first: toClient, toServer or bidirectional`,
  );
}
