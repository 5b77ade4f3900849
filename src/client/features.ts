import type { Handlers } from "../protocol/handlers.js";
import type { Connection } from "./connection/connection.js";

export interface MessageFeature {
  readonly handlers: Handlers;
  send(name: string, body: unknown): void;
  request(name: string, body: unknown, timeoutMs: number | undefined): Promise<unknown>;
}

/** The parts of a client that register themselves when a game declares what needs them. Others carry none of their code. */
export const registered: { messages?: new (connection: Connection) => MessageFeature } = {};
