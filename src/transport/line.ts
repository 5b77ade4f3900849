import type { SyncError } from "../errors.js";
import type { Link, LinkInfo } from "./link.js";
import { asProtocolError, type Closing, encodeJson, Packet } from "./packet.js";

export interface LineHandlers {
  packet(bytes: Uint8Array): void;
  /** `packet` threw or the link failed, and the line has been closed with that reason. */
  failed(error: SyncError): void;
  /** The link closed without being asked to. */
  lost(): void;
}

/** A link as the protocol uses it: handed from the handshake to the channel, silent once closed, and never throwing. */
export class Line {
  open = true;
  handlers!: LineHandlers;

  constructor(readonly link: Link) {}

  get info(): LinkInfo {
    return this.link.info ?? {};
  }

  listen(handlers: LineHandlers): void {
    this.handlers = handlers;
    this.link.listen({
      message: (bytes) => this.receive(bytes),
      fail: (error) => this.open && this.fail(error),
      close: () => {
        if (!this.open) return;
        this.open = false;
        this.handlers.lost();
      },
    });
  }

  send(bytes: Uint8Array): void {
    try {
      if (this.open) this.link.send(bytes);
    } catch {
      // A link that cannot send has lost data, so nothing more may follow. The heartbeat finds it gone.
      this.close();
    }
  }

  /** With a reason the end is final. Without one, the other side takes it for a lost link. */
  close(reason?: Closing): void {
    if (!this.open) return;
    if (reason) {
      const { code, message, description, redirect, version } = reason;
      this.send(encodeJson(Packet.close, { code, message, description, redirect, version }));
    }
    this.open = false;
    try {
      this.link.close();
    } catch {
      // It is being given up either way.
    }
  }

  private receive(bytes: Uint8Array): void {
    if (!this.open) return;
    try {
      this.handlers.packet(bytes);
    } catch (problem) {
      this.fail(asProtocolError(problem));
    }
  }

  private fail(error: SyncError): void {
    this.close(error);
    this.handlers.failed(error);
  }
}
