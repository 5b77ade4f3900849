import { SyncError } from "../../errors.js";
import { Packet } from "../../protocol/handshake.js";
import { PendingRequests } from "../../protocol/pending-requests.js";
import { EffectCalls } from "../../schema/effects.js";
import { Channel } from "../../transport/channel.js";
import type { Line } from "../../transport/line.js";
import { Meter } from "../../transport/traffic.js";
import { Timer } from "../../util/clock.js";
import { RATE_WINDOW_SECONDS, RateLimit } from "../../util/rate-limit.js";
import type { Engine } from "../engine.js";
import { MessageQueue } from "../messages/queue.js";
import type { WrittenField } from "../ownership/overrides.js";
import type { Peer } from "../peer.js";
import type { Sight } from "../prediction/rewind.js";
import { Baseline } from "../state/baseline.js";
import type { ServerObject } from "../state/server-object.js";
import { Share } from "./frame-queue.js";
import type { Admission } from "./login.js";

/** The inside of a `Peer`, for one login. It outlives its links, and a reloaded page gets a new one. */
export class Session {
  readonly channel: Channel;
  readonly baseline: Baseline;
  readonly requests: PendingRequests;
  readonly mailbag: MessageQueue;
  readonly share = new Share();
  /** The objects that it sends inputs to. */
  readonly controlled = new Set<ServerObject>();
  readonly effectCalls = new EffectCalls();
  /** These two pass to the next login of the same peer. */
  readonly meter: Meter;
  readonly owned: Set<ServerObject>;
  open = true;
  /** How many links it has had before the present one. */
  resumes = -1;
  /** What it last said of its screen. Without `Motion` that is the last frame that it had. */
  sight: Sight;
  reportsScreen = false;
  /** The field of its last write, if that was stored as it was. */
  lastAccepted: WrittenField | null = null;
  /** The tokens that resume it, newest last. The one before holds until the client shows that it has the newest. */
  tokens: string[] = [];
  private readonly rateLimit: RateLimit;
  private readonly expiry: Timer;

  constructor(
    readonly engine: Engine,
    readonly peer: Peer,
    readonly identity: Admission["identity"],
    /** Chosen by the client, so that a login whose welcome is lost can be taken up again. */
    readonly firstToken: string,
    previous: Session | undefined,
  ) {
    const { mail, capturer, frameQueue } = engine;
    const { clock, limits } = engine.settings;
    this.meter = previous?.meter ?? new Meter(clock);
    this.owned = previous?.owned ?? new Set();
    const { tickNumber } = engine;
    this.sight = { displayTick: tickNumber, presentTick: tickNumber, seenTick: tickNumber, appliedAt: tickNumber };
    this.baseline = new Baseline(capturer);
    this.mailbag = new MessageQueue(limits, capturer.log);
    for (const letter of previous?.mailbag.take() ?? []) if (letter.plain) this.mailbag.add(letter);
    this.requests = new PendingRequests(mail, (bytes) => mail.deliver(this, mail.letterOf(bytes, false)));
    this.rateLimit = new RateLimit(limits.perSecond, limits.perSecond * RATE_WINDOW_SECONDS, clock.now());
    this.channel = new Channel("server", clock, limits, this.meter, {
      frame: (bytes) => frameQueue.addFrame(this, bytes),
      silent: (error) => this.drop(error),
      time: () => engine.timeMs,
    });
    this.expiry = new Timer(clock, () =>
      this.end(new SyncError("link-lost", `Not back within ${limits.resumeMs} ms (limits.resumeMs)`)),
    );
  }

  attach(line: Line, welcome: Uint8Array, clientReceived: number): void {
    this.expiry.stop();
    this.channel.line?.close();
    line.handlers = {
      packet: (bytes) => this.receive(line, bytes),
      failed: (error) => this.end(error),
      lost: () => this.drop(new SyncError("link-lost", "The link closed")),
    };
    this.channel.attach(line, welcome, clientReceived);
  }

  /** Counts one frame, message or call against the peer's rate. */
  charge(): void {
    const { clock, limits } = this.engine.settings;
    if (this.rateLimit.take(1, clock.now())) return;
    throw new SyncError("rate-exceeded", `More than ${limits.perSecond} a second were sent (limits.perSecond)`);
  }

  end(reason: SyncError): void {
    if (!this.open) return;
    this.open = false;
    if (reason.code === "kicked" || reason.code === "server-closed") this.engine.replicator.sendLastWords(this);
    this.channel.line?.close(reason);
    this.channel.detach();
    this.expiry.stop();
    this.requests.end(reason);
    this.engine.peers.ended(this, reason);
  }

  private drop(reason: SyncError): void {
    const { resumeMs } = this.engine.settings.limits;
    this.channel.line?.close();
    this.channel.detach();
    if (resumeMs === 0) {
      this.end(reason);
    } else {
      this.expiry.start(resumeMs);
      this.engine.peers.drop(this.peer, reason);
    }
  }

  private receive(line: Line, bytes: Uint8Array): void {
    const { settings, peers, frameQueue, mail } = this.engine;
    const { messageBytes } = settings.limits;
    if (bytes.length > messageBytes) {
      throw new SyncError("message-too-large", `${bytes.length} bytes is over limits.messageBytes of ${messageBytes}`);
    }
    if (this.tokens.length > 1) peers.confirm(this);
    if (bytes[0] === Packet.close) {
      line.close();
      this.channel.detach();
      // What it sent before saying goodbye still counts.
      frameQueue.afterFrames(this, () => this.end(new SyncError("closed", "The client closed the connection")));
      return;
    }
    if (this.channel.receive(bytes)) this.charge();
    // An acknowledgement may have made room.
    if (this.mailbag.letters.length > 0) mail.hurry(this);
  }
}
