import { SyncError } from "../../errors.js";
import {
  asProtocolError,
  encodeJson,
  fingerprint,
  type Login,
  Packet,
  type Welcome,
} from "../../protocol/handshake.js";
import type { Limits } from "../../protocol/limits.js";
import type { Description } from "../../schema/registry.js";
import type { Line } from "../../transport/line.js";
import type { Link } from "../../transport/link.js";
import { type Clock, Timer } from "../../util/clock.js";
import { randomToken } from "../../util/token.js";
import type { Engine } from "../engine.js";
import { Peer } from "../peer.js";
import { Handshake, type HandshakeHost, serverFull } from "./handshake.js";
import { type Admission, identifyClient, spend } from "./login.js";
import { Session } from "./session.js";
import { Tokens } from "./tokens.js";

/** Lets peers in, lets them back in, and sees them out. */
export class Peers implements HandshakeHost {
  readonly handshakes = new Set<Handshake>();
  readonly logins = new Map<string, Handshake>();
  readonly clock: Clock;
  readonly limits: Limits;
  lastID = 0;
  roomID: string | undefined;
  /** The `leave` listeners that are async and still running. */
  private readonly leaving = new Set<Promise<unknown>>();
  private readonly tokens = new Tokens();
  private readonly identities = new Map<Admission["identity"], Peer>();
  private readonly description: Description;
  private readonly fingerprint: string;

  constructor(private readonly engine: Engine) {
    this.clock = engine.settings.clock;
    this.limits = engine.settings.limits;
    this.description = engine.registry.describe();
    this.fingerprint = fingerprint(this.description);
  }

  accept(link: Link): void {
    new Handshake(link, this).start();
  }

  login(handshake: Handshake, login: Login): void {
    const { settings } = this.engine;
    if (this.recognises(login.token)) this.resume(handshake, login, () => this.login(handshake, login));
    else if (settings.authenticate) this.authenticate(handshake, login).catch((error) => handshake.refuse(error));
    else if (this.accepts(handshake, login)) this.admit(handshake, login, { auth: undefined, identity: undefined });
  }

  recognises(token: string): boolean {
    return !!(this.tokens.connectionOf(token) ?? this.tokens.verdictOn(token));
  }

  has(identity: Admission["identity"]): boolean {
    return this.identities.has(identity);
  }

  /** Refuses a client whose schema differs. Call it only after login, as the refusal spells the schema out. */
  accepts(handshake: Handshake, login: Login): boolean {
    if (login.schema === this.fingerprint) return true;
    handshake.refuse({ code: "schema-mismatch", message: "The schemas differ", description: this.description });
    return false;
  }

  /** Both take effect at the start of a tick. If the token has been forgotten by then, `otherwise` runs. */
  resume(handshake: Handshake, login: Login, otherwise: () => void): void {
    this.engine.frameQueue.add(() => this.reenter(handshake, login) || otherwise());
  }

  admit(handshake: Handshake, login: Login, admission: Admission): void {
    this.engine.frameQueue.add(() => this.reenter(handshake, login) || this.enter(handshake, login, admission));
  }

  /** The link is gone, and the peer may yet resume. */
  drop(peer: Peer, reason: SyncError): void {
    this.engine.problems.whenSafe(() => this.engine.events.emit("drop", peer, reason));
  }

  /** The client has shown that it has its newest token. */
  confirm(session: Session): void {
    this.tokens.assign(session, session.tokens.slice(-1));
  }

  ended(session: Session, reason: SyncError): void {
    const { engine } = this;
    const { peer } = session;
    this.tokens.retire(session, reason);
    engine.problems.whenSafe(() => {
      if (peer.session === session) {
        engine.present.delete(peer);
        this.identities.delete(session.identity);
        for (const listener of engine.events.emit("leave", peer, reason)) {
          const forget = (): boolean => this.leaving.delete(listener);
          this.leaving.add(listener);
          listener.then(forget, forget);
        }
        engine.objects.releaseOwner(peer);
        engine.members.delete(peer);
        engine.statistics.noteDeparture(session.meter.traffic);
      }
      engine.replicator.forget(session);
    });
  }

  /** Closes everyone, or those who came by one of `links`. Resolves when the game has seen them out. */
  async close(reason: SyncError, links?: ReadonlySet<Link>): Promise<void> {
    const chosen = (line: Line | null): boolean => !links || (!!line && links.has(line.link));
    for (const handshake of this.handshakes) if (chosen(handshake.line)) handshake.refuse(reason);
    for (const { session } of this.engine.members) if (chosen(session.channel.line)) session.end(reason);
    // If this is the middle of a send, the listeners have yet to start.
    await null;
    if (this.leaving.size === 0) return;
    const { leaveMs } = this.limits;
    await new Promise<void>((resolve) => {
      const deadline = new Timer(this.clock, () => {
        const message = `A "leave" listener was still running ${leaveMs} ms after the close (limits.leaveMs)`;
        this.engine.problems.report(new SyncError("timeout", message));
        resolve();
      });
      deadline.start(leaveMs);
      void Promise.allSettled(this.leaving).then(() => resolve(deadline.stop()));
    });
  }

  private async authenticate(handshake: Handshake, login: Login): Promise<void> {
    const { settings, problems } = this.engine;
    const admission = await identifyClient(settings, login.auth, handshake.line.info, problems);
    if (!handshake.line.open || !this.accepts(handshake, login)) return;
    // Asked again on entry, but a ticket should not be lost on a world that is full already.
    if (!this.hasPlaceFor(admission)) throw serverFull(this.limits);
    await spend(admission, problems);
    this.admit(handshake, login, admission);
  }

  /** Returns whether the token, or the link's end, has settled the matter. */
  private reenter(handshake: Handshake, login: Login): boolean {
    if (!handshake.line.open) return true;
    const known = this.tokens.connectionOf(login.token);
    const verdict = this.tokens.verdictOn(login.token);
    if (verdict) handshake.refuse(verdict);
    else if (known) this.welcome(handshake, known, login, "resume");
    return !!(verdict ?? known);
  }

  private enter(handshake: Handshake, login: Login, admission: Admission): void {
    const reloaded = this.identities.get(admission.identity);
    if (!this.hasPlaceFor(admission)) handshake.refuse(serverFull(this.limits));
    else this.welcome(handshake, this.connect(admission, login, reloaded), login, reloaded ? "resume" : "join");
  }

  private connect({ auth, identity }: Admission, login: Login, reloaded: Peer | undefined): Session {
    const { engine } = this;
    const peer = reloaded ?? new Peer(++this.lastID);
    const previous = reloaded?.session;
    const session = new Session(engine, peer, identity, login.token, previous);
    peer.auth = auth;
    peer.session = session;
    previous?.end(new SyncError("replaced", "The same player has logged in elsewhere"));
    if (identity !== undefined) this.identities.set(identity, peer);
    engine.members.add(peer);
    engine.present.add(peer);
    return session;
  }

  private welcome(handshake: Handshake, session: Session, login: Login, event: "join" | "resume"): void {
    const { engine, limits } = this;
    const { peer, channel } = session;
    const token = randomToken();
    // A client that still shows the token that it came with has had no welcome, and so nothing else, from this login.
    const resumed = login.token !== session.firstToken;
    const welcome: Welcome = {
      peerID: peer.id,
      roomID: this.roomID,
      tickRate: engine.settings.tickRate,
      ticksPerSend: engine.settings.ticksPerSend,
      time: engine.timeMs,
      rewinds: engine.rewind !== null,
      resumes: ++session.resumes,
      limits,
      token,
      received: resumed ? channel.received : undefined,
    };
    handshake.finish();
    this.tokens.assign(session, [login.token, token]);
    engine.problems.deferringCallbacks(() => {
      engine.problems.whenSafe(() => session.open && engine.events.emit(event, peer));
      try {
        session.attach(handshake.line, encodeJson(Packet.welcome, welcome), resumed ? (login.received ?? 0) : 0);
      } catch (problem) {
        handshake.line.close(asProtocolError(problem));
        session.end(asProtocolError(problem));
      }
    });
    engine.mail.hurry(session);
  }

  private hasPlaceFor({ identity }: Admission): boolean {
    return this.has(identity) || this.engine.members.size < this.limits.peers;
  }
}
