import type { Handlers } from "../protocol/handlers.js";
import type { Procedure } from "../schema/procedures.js";
import type { Connection } from "./connection/connection.js";
import type { Session } from "./connection/session.js";
import type { ClientObject } from "./state/client-object.js";

export interface MessageFeature {
  readonly handlers: Handlers;
  send(name: string, body: unknown): void;
  request(name: string, body: unknown, timeoutMs: number | undefined): Promise<unknown>;
}

export interface OptimisticFeature {
  add(requestID: number, object: ClientObject, procedure: Procedure, values: unknown[]): void;
}

/** The parts of a client that register themselves when a game declares what needs them. Others carry none of their code. */
export const registered: {
  messages?: new (connection: Connection) => MessageFeature;
  optimisticCalls?: new (session: Session) => OptimisticFeature;
} = {};

/** Has `register` run whenever the game declares something with `declare`. */
export function registering<Declare extends (...values: never[]) => unknown>(
  declare: Declare,
  register: () => void,
): Declare {
  return ((...values) => {
    register();
    return declare(...values);
  }) as Declare;
}
