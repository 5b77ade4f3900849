import { bidirectional } from "../../schema/direction.js";
import type { Session } from "../peers/session.js";
import type { ServerObject } from "../state/server-object.js";

/** One login's ownership of an object. The inputs that were sent under it end with it. */
export interface Tenure {
  readonly session: Session;
  readonly ownershipAt: number;
}

export function isCurrent(object: ServerObject, { session, ownershipAt }: Tenure): boolean {
  return object.alive && session.open && object.ownedBy === session.peer && object.ownershipAt === ownershipAt;
}

/** Whether an owner's input may run. `seenTick` is that of the last frame which it had when it made the input. */
export function takesInput(object: ServerObject, seenTick: number): boolean {
  return seenTick >= object.ownershipAt && object.objectMode === bidirectional;
}
