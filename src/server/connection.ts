import { SyncError } from "../errors.js";
import { Allowance, RATE_WINDOW_SECONDS } from "../protocol/allowance.js";
import { Channel } from "../protocol/channel.js";
import type { Clock } from "../protocol/clock.js";
import type { Limits } from "../protocol/limits.js";
import type { Line } from "../protocol/line.js";
import { Packet } from "../protocol/packets.js";
import type { Entry } from "./entry.js";
import { type Inbox, Share } from "./inbox.js";
import type { Knowledge } from "./knowledge.js";
import { Peer } from "./peer.js";

export interface ConnectionHost {
  readonly clock: Clock;
  readonly limits: Limits;
  readonly inbox: Inbox;
  ended(peer: Peer, reason: SyncError): void;
}

/** The inside of a `Peer`: its channel, the limits that it is held to, what it owns and what it has been sent. */
export class Connection {
  readonly peer: Peer;
  readonly channel: Channel;
  readonly owned = new Set<Entry>();
  readonly share = new Share();
  open = true;
  private readonly allowance: Allowance;

  constructor(
    id: number,
    readonly knowledge: Knowledge,
    private readonly host: ConnectionHost,
  ) {
    const { clock, limits } = host;
    this.peer = new Peer(id, this);
    this.allowance = new Allowance(limits.perSecond, limits.perSecond * RATE_WINDOW_SECONDS, clock.now());
    this.channel = new Channel("server", clock, limits, {
      frame: (bytes) => host.inbox.addFrame(this, bytes),
      silent: (error) => this.end(error),
    });
  }

  attach(line: Line, welcome: Uint8Array): void {
    line.handlers = {
      packet: (bytes) => this.receive(line, bytes),
      failed: (error) => this.end(error),
      lost: () => this.end(new SyncError("link-lost", "The link closed")),
    };
    this.channel.attach(line, welcome);
  }

  /** Counts one frame, message or call against the peer's rate. */
  charge(): void {
    const { clock, limits } = this.host;
    if (this.allowance.take(1, clock.now())) return;
    throw new SyncError("rate-exceeded", `More than ${limits.perSecond} a second were sent (limits.perSecond)`);
  }

  end(reason: SyncError): void {
    if (!this.open) return;
    this.open = false;
    this.channel.line?.close(reason);
    this.channel.detach();
    this.host.ended(this.peer, reason);
  }

  private receive(line: Line, bytes: Uint8Array): void {
    const { messageBytes } = this.host.limits;
    if (bytes.length > messageBytes) {
      throw new SyncError("message-too-large", `${bytes.length} bytes is over limits.messageBytes of ${messageBytes}`);
    }
    if (bytes[0] === Packet.close) {
      line.close();
      this.channel.detach();
      // What it sent before saying goodbye still counts.
      this.host.inbox.afterFrames(this, () => this.end(new SyncError("closed", "The client closed the connection")));
    } else if (this.channel.receive(bytes)) {
      this.charge();
    }
  }
}
