import { Handlers } from "../../protocol/handlers.js";
import type { Connection } from "../connection/connection.js";
import type { MessageFeature } from "../features.js";
import { SessionMessages } from "./session-messages.js";

/** A client's messages and calls. Its handlers outlast a login, and what is pending does not. */
export class ClientMessages implements MessageFeature {
  readonly handlers: Handlers;
  private current!: SessionMessages;

  constructor(private readonly connection: Connection) {
    const { replica } = connection;
    this.handlers = new Handlers(replica.registry, replica.reportOnce);
    replica.sendCall = (...call) => this.current.call(...call);
    connection.started.add((session) => {
      this.current = new SessionMessages(session, this.handlers);
    });
  }

  send(name: string, body: unknown): void {
    this.connection.liveSession();
    this.current.send(this.connection.replica.registry.message(name), body);
  }

  request(name: string, body: unknown, timeoutMs: number | undefined): Promise<unknown> {
    this.connection.liveSession();
    return this.current.request(this.connection.replica.registry.message(name), body, timeoutMs);
  }
}
