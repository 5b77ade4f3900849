import { SyncError } from "../../errors.js";
import type { Welcome } from "../../protocol/handshake.js";
import type { Limits } from "../../transport/limits.js";
import type { Line } from "../../transport/line.js";
import { asProtocolError, encodeJson, Packet } from "../../transport/packet.js";
import { Meter } from "../../transport/traffic.js";
import { type Clock, Timer } from "../../util/clock.js";
import type { Events } from "../../util/events.js";
import { Hook } from "../../util/hook.js";
import type { WorldEvents } from "../events.js";
import type { Settings } from "../options.js";
import { Peer, type PeerHost } from "../peer.js";
import type { Problems } from "../problems.js";
import type { WorldTime } from "../time.js";
import type { FrameQueue } from "./frame-queue.js";
import type { Admission } from "./login.js";
import { type Received, Session, type SessionHost } from "./session.js";
import { Tokens } from "./tokens.js";

/** A world's peers and their sessions: what becomes of them once they are in. Features follow them through the hooks. */
export class Peers implements SessionHost {
  /** The peers as the game lists them, and as the library does: a leaving peer still owns things during `leave`. */
  readonly present = new Set<Peer>();
  readonly members = new Set<Peer>();
  readonly identities = new Map<Admission["identity"], Peer>();
  readonly tokens = new Tokens();
  readonly clock: Clock;
  readonly limits: Limits;
  lastID = 0;
  /** Set once they have been saved for the last time: their sessions end, and the game hears nothing of it. */
  keptFor: SyncError | null = null;
  /** A session has been given a new token. */
  readonly welcomed = new Hook();
  /** A login has begun. After a reload, the one before it is about to end. */
  readonly opened = new Hook<[Session, previous: Session | undefined]>();
  /** A peer is new. The game has yet to hear of it. */
  readonly joined = new Hook<[Peer]>();
  /** It may have room for another frame: it has a new link, or a packet has come. */
  readonly active = new Hook<[Session]>();
  /** It has lost its link. */
  readonly interrupted = new Hook();
  /** A session is ending, and still has its line. */
  readonly ending = new Hook<[Session, reason: SyncError]>();
  /** The game has seen a peer out. */
  readonly left = new Hook<[Peer]>();
  /** Nothing more will be sent to a session. */
  readonly ended = new Hook<[Session]>();
  /** For the logins that have yet to lose a link: what to call when they do. */
  private readonly staying = new WeakMap<Admission, () => void>();
  /** The `leave` listeners that are async and still running. */
  private readonly leaving = new Set<Promise<unknown>>();

  constructor(
    { clock, limits }: Settings,
    readonly time: WorldTime,
    private readonly frameQueue: FrameQueue,
    private readonly events: Events<WorldEvents>,
    private readonly problems: Problems,
    private readonly peerHost: PeerHost,
  ) {
    this.clock = clock;
    this.limits = limits;
  }

  /** Makes a peer, or takes over the one with the same identity, or that is `returning` after a restart. */
  open(admission: Admission, token: string, returning?: Peer): Session {
    const { auth, identity } = admission;
    const reloaded = returning ?? this.identities.get(identity);
    const previous = reloaded?.session;
    const peer = reloaded ?? new Peer(++this.lastID, this.peerHost);
    const session = new Session(this, peer, admission, previous?.meter ?? new Meter(this.clock));
    // Chosen by the client, so that a login whose welcome is lost can be taken up again.
    session.firstTokens = [token];
    if (admission.entered) this.staying.set(admission, admission.entered());
    peer.auth = auth;
    peer.session = session;
    this.opened.emit(session, previous);
    previous?.end(new SyncError("replaced", "The same player has logged in elsewhere"));
    this.enrol(peer, admission);
    if (!reloaded) this.joined.emit(peer);
    return session;
  }

  /** Brings back a saved peer, as one that has dropped. */
  restore(id: number, admission: Admission, resumeMs: number): Peer {
    const peer = new Peer(id, this.peerHost);
    const session = new Session(this, peer, admission, new Meter(this.clock));
    peer.session = session;
    session.lateText = `Not back within ${resumeMs} ms of a restart (restartResumeMs)`;
    session.awaitReturn(resumeMs);
    this.enrol(peer, admission);
    return peer;
  }

  /** For a peer that has missed something for good: it is dropped, keeps its objects, and logs in afresh when it is back. */
  restart(session: Session, reason: SyncError): void {
    const { peer, admission, tokens, meter } = session;
    if (this.limits.resumeMs === 0) {
      session.end(reason);
      return;
    }
    const next = new Session(this, peer, admission, meter);
    peer.session = next;
    this.tokens.assign(session, []);
    this.tokens.assign(next, tokens);
    next.firstTokens = tokens;
    this.opened.emit(next, session);
    session.handOver(next, reason);
  }

  /** Puts a session on a line, and tells the game. */
  attach(session: Session, line: Line, welcome: Welcome, received: Received, event: "join" | "resume"): void {
    const { problems } = this;
    problems.deferringCallbacks(() => {
      problems.whenSafe(() => session.open && this.events.emit(event, session.peer));
      try {
        session.attach(line, encodeJson(Packet.welcome, welcome), received);
      } catch (problem) {
        line.close(asProtocolError(problem));
        session.end(asProtocolError(problem));
      }
    });
    this.welcomed.emit();
    this.active.emit(session);
  }

  heard(session: Session): void {
    // The client has shown that it has its newest token.
    if (session.tokens.length > 1) this.tokens.assign(session, session.tokens.slice(-1));
    this.active.emit(session);
  }

  frame(session: Session, bytes: Uint8Array): void {
    this.frameQueue.addFrame(session, bytes);
  }

  /** What it sent before saying goodbye still counts. */
  goodbye(session: Session): void {
    this.frameQueue.afterFrames(session, () =>
      session.end(new SyncError("closed", "The client closed the connection")),
    );
  }

  dropped({ peer, admission }: Session, reason: SyncError): void {
    this.endStay(admission);
    this.interrupted.emit();
    if (!this.keptFor) this.problems.whenSafe(() => this.events.emit("drop", peer, reason));
  }

  closing(session: Session, reason: SyncError): void {
    this.ending.emit(session, reason);
  }

  closed(session: Session, reason: SyncError): void {
    this.endStay(session.admission);
    this.tokens.retire(session, reason);
    this.problems.whenSafe(() => {
      if (session.peer.session === session && !this.keptFor) this.seeOut(session, reason);
      this.ended.emit(session);
    });
  }

  /** Ends the sessions whose line is chosen. Resolves when the game has seen them out. */
  async close(reason: SyncError, chosen: (line: Line | null) => boolean): Promise<void> {
    for (const { session } of this.members) if (chosen(session.channel.line)) session.end(reason);
    // If this is the middle of a send, the listeners have yet to start.
    await null;
    if (this.leaving.size === 0) return;
    const { leaveMs } = this.limits;
    await new Promise<void>((resolve) => {
      const deadline = new Timer(this.clock, () => {
        const message = `A "leave" listener was still running ${leaveMs} ms after the close (limits.leaveMs)`;
        this.problems.report(new SyncError("timeout", message));
        resolve();
      });
      deadline.start(leaveMs);
      void Promise.allSettled(this.leaving).then(() => resolve(deadline.stop()));
    });
  }

  private enrol(peer: Peer, { identity }: Admission): void {
    if (identity !== undefined) this.identities.set(identity, peer);
    this.members.add(peer);
    this.present.add(peer);
  }

  private endStay(admission: Admission): void {
    this.staying.get(admission)?.();
    this.staying.delete(admission);
  }

  private seeOut({ peer, identity }: Session, reason: SyncError): void {
    this.present.delete(peer);
    this.identities.delete(identity);
    for (const listener of this.events.emit("leave", peer, reason)) {
      const forget = (): boolean => this.leaving.delete(listener);
      this.leaving.add(listener);
      listener.then(forget, forget);
    }
    this.left.emit(peer);
    this.members.delete(peer);
  }
}
