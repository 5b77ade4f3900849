import { SyncError } from "../../errors.js";
import type { Login } from "../../protocol/handshake.js";
import { Channel } from "../../transport/channel.js";
import type { Limits } from "../../transport/limits.js";
import type { Line } from "../../transport/line.js";
import { Packet } from "../../transport/packet.js";
import type { Meter } from "../../transport/traffic.js";
import { type Clock, Timer } from "../../util/clock.js";
import { RATE_WINDOW_SECONDS, RateLimit } from "../../util/rate-limit.js";
import type { Peer } from "../peer.js";
import type { Recipient } from "../state/baseline.js";
import type { WorldTime } from "../time.js";
import type { Admission } from "./login.js";

/** What a client has of the frames that it was sent. */
export type Received = Pick<Login, "received" | "parts">;

/** What a session tells whoever keeps it. */
export interface SessionHost {
  readonly clock: Clock;
  readonly limits: Limits;
  readonly time: WorldTime;
  /** A packet has been taken in. */
  heard(session: Session): void;
  frame(session: Session, bytes: Uint8Array): void;
  goodbye(session: Session): void;
  dropped(session: Session, reason: SyncError): void;
  /** While it still has its line, and after. */
  closing(session: Session, reason: SyncError): void;
  closed(session: Session, reason: SyncError): void;
}

/** The inside of a `Peer`, for one login. It outlives its links, and a reloaded page gets a new one. */
export class Session implements Recipient {
  readonly channel: Channel;
  open = true;
  /** How many links it has had before the present one. */
  resumes = -1;
  /** The tokens that resume it, newest last. The one before holds until the client shows that it has the newest. */
  tokens: string[] = [];
  /** The tokens that it began with. A client that still shows one has had no welcome, and so nothing else, from this login. */
  firstTokens: string[] = [];
  /** Why it has taken the place of a session of the same login. */
  restarted: string | undefined;
  /** What to say if it is not back in time, where that is not `limits.resumeMs`. */
  lateText: string | undefined;
  private expiresAt = 0;
  private readonly rateLimit: RateLimit;
  private readonly expiry: Timer;

  constructor(
    private readonly host: SessionHost,
    readonly peer: Peer,
    readonly admission: Admission,
    /** It passes to the next login of the same peer. */
    readonly meter: Meter,
  ) {
    const { clock, limits } = host;
    this.rateLimit = new RateLimit(limits.perSecond, limits.perSecond * RATE_WINDOW_SECONDS, clock.now());
    this.channel = new Channel("server", clock, limits, meter, {
      frame: (bytes) => host.frame(this, bytes),
      silent: (error) => this.drop(error),
      time: () => host.time.ms,
    });
    this.expiry = new Timer(clock, () =>
      this.end(new SyncError("link-lost", this.lateText ?? `Not back within ${limits.resumeMs} ms (limits.resumeMs)`)),
    );
  }

  get identity(): Admission["identity"] {
    return this.admission.identity;
  }

  attach(line: Line, welcome: Uint8Array, { received, parts }: Received): void {
    this.expiry.stop();
    this.channel.line?.close();
    line.handlers = {
      packet: (bytes) => this.receive(line, bytes),
      failed: (error) => this.end(error),
      lost: () => this.drop(new SyncError("link-lost", "The link closed")),
    };
    this.channel.attach(line, welcome, received, parts);
  }

  /** Counts one frame, message or call against the peer's rate. */
  charge(): void {
    const { clock, limits } = this.host;
    if (this.rateLimit.take(1, clock.now())) return;
    throw new SyncError("rate-exceeded", `More than ${limits.perSecond} a second were sent (limits.perSecond)`);
  }

  end(reason: SyncError): void {
    if (!this.open) return;
    this.open = false;
    this.host.closing(this, reason);
    this.channel.line?.close(reason);
    this.channel.detach();
    this.expiry.stop();
    this.host.closed(this, reason);
  }

  /** Ends without telling the client why, so that it dials again and finds `next`. */
  handOver(next: Session, reason: SyncError): void {
    const { line } = this.channel;
    const { clock, limits } = this.host;
    line?.close();
    next.restarted = reason.message;
    next.awaitReturn(line ? limits.resumeMs : this.expiresAt - clock.now());
    this.end(reason);
    if (line) this.host.dropped(next, reason);
  }

  awaitReturn(ms: number): void {
    this.expiresAt = this.host.clock.now() + ms;
    this.expiry.start(Math.max(0, ms));
  }

  private drop(reason: SyncError): void {
    const { resumeMs } = this.host.limits;
    this.channel.line?.close();
    this.channel.detach();
    if (resumeMs === 0) {
      this.end(reason);
    } else {
      this.awaitReturn(resumeMs);
      this.host.dropped(this, reason);
    }
  }

  private receive(line: Line, bytes: Uint8Array): void {
    const { messageBytes } = this.host.limits;
    if (bytes.length > messageBytes) {
      throw new SyncError("message-too-large", `${bytes.length} bytes is over limits.messageBytes of ${messageBytes}`);
    }
    if (bytes[0] === Packet.close) {
      line.close();
      this.channel.detach();
      this.host.goodbye(this);
      return;
    }
    if (this.channel.receive(bytes)) this.charge();
    this.host.heard(this);
  }
}
