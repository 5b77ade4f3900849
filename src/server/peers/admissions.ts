import { checkOption, type SyncError } from "../../errors.js";
import type { Login, Welcome } from "../../protocol/handshake.js";
import type { Limits } from "../../transport/limits.js";
import type { Line } from "../../transport/line.js";
import type { Link } from "../../transport/link.js";
import type { Clock } from "../../util/clock.js";
import type { Events } from "../../util/events.js";
import { randomToken } from "../../util/token.js";
import type { WorldEvents } from "../events.js";
import type { Settings } from "../options.js";
import type { Problems } from "../problems.js";
import type { Saving } from "../saving/saving.js";
import type { FrameQueue } from "./frame-queue.js";
import { Handshake, type HandshakeHost, serverFull } from "./handshake.js";
import { type Admission, asGuest, identifyClient, type LoginOptions, NOBODY, spend } from "./login.js";
import { LoginLimit } from "./login-limit.js";
import type { Peers } from "./peers.js";
import type { Session } from "./session.js";
import type { Versions } from "./versions.js";

/** Lets clients into a world, and back in. A room or a service hands it logins that it has judged itself. */
export class Admissions implements HandshakeHost {
  /** The ClassIDs of the members of the world's predicted set. */
  members: number[] | undefined;
  readonly handshakes = new Set<Handshake>();
  readonly logins = new Map<string, Handshake>();
  readonly clock: Clock;
  limits: Limits;
  private options: LoginOptions;
  private roomID: string | undefined;
  private readonly loginLimit: LoginLimit;

  constructor(
    private readonly settings: Settings,
    readonly versions: Versions,
    private readonly peers: Peers,
    private readonly frameQueue: FrameQueue,
    private readonly saving: Saving,
    private readonly events: Events<WorldEvents>,
    private readonly problems: Problems,
  ) {
    this.clock = settings.clock;
    this.limits = settings.limits;
    this.options = { authenticate: settings.authenticate, identify: settings.identify, guests: settings.guests };
    this.loginLimit = new LoginLimit(settings.limits.loginsPerMinute, settings.clock);
  }

  /** Makes the world a room's. `outer` are the limits of what listens for it. */
  serveRoom(roomID: string, seats: number, outer: Limits): void {
    checkOption(this.roomID === undefined, "Each room needs a World of its own");
    checkOption(!this.options.authenticate, "Give authenticate to Rooms, not to the World of a room");
    checkOption(!this.options.guests, "Give guests to Rooms, not to the World of a room");
    checkOption(
      this.limits.messageBytes <= outer.messageBytes,
      `The limits of Rooms allow a messageBytes of ${outer.messageBytes}`,
    );
    this.roomID = roomID;
    this.limits = { ...this.limits, peers: Math.min(this.limits.peers, seats) };
  }

  /** Takes this `authenticate` unless the game has given one, and returns whether it did. */
  restrict(authenticate: LoginOptions["authenticate"]): boolean {
    if (this.options.authenticate) return false;
    this.options = { ...this.options, authenticate };
    return true;
  }

  /** For development, where an edit reloads the pages. */
  admitGuests(): void {
    this.options = { ...this.options, guests: true };
  }

  accept(link: Link): void {
    new Handshake(link, this).start();
  }

  login(handshake: Handshake, login: Login): void {
    try {
      if (this.peers.keptFor) throw this.peers.keptFor;
      if (this.recognises(login.token)) {
        this.resume(handshake, login, () => this.login(handshake, login));
        return;
      }
      this.loginLimit.checkSource(handshake.line.info);
      if (!this.options.authenticate && this.versions.matches(login))
        this.admit(handshake, login, this.count(handshake, login, NOBODY));
      else this.authenticate(handshake, login).catch((error) => this.refuse(handshake, login, error));
    } catch (error) {
      this.refuse(handshake, login, error as SyncError);
    }
  }

  recognises(token: string): boolean {
    const { tokens } = this.peers;
    return !!(tokens.sessionOf(token) ?? tokens.verdictOn(token));
  }

  has(identity: Admission["identity"]): boolean {
    return this.peers.identities.has(identity);
  }

  /** Whether a login is that of a peer from before a restart, which has no identity to be known by. */
  isReturning(login: Login, admission: Admission): boolean {
    return !!this.saving.keeper?.findReturning(login, admission);
  }

  /** Refuses a client whose version or schema will not do. Call it only after login, as it may spell the schema out. */
  async accepts(handshake: Handshake, login: Login): Promise<boolean> {
    const refusal = await this.versions.refusalOf(handshake, login);
    // A client that has found the differences itself may have hung up by now.
    if (refusal) this.refuse(handshake, login, refusal, true);
    return handshake.line.open;
  }

  /** Both take effect at the start of a tick. If the token has been forgotten by then, `otherwise` runs. */
  resume(handshake: Handshake, login: Login, otherwise: () => void): void {
    this.frameQueue.add(() => this.reenter(handshake, login) || otherwise());
  }

  admit(handshake: Handshake, login: Login, admission: Admission): void {
    this.frameQueue.add(() => this.reenter(handshake, login) || this.enter(handshake, login, admission));
  }

  /** Closes everyone, or those who came by one of `links`. Resolves when the game has seen them out. */
  close(reason: SyncError, links?: ReadonlySet<Link>): Promise<void> {
    const chosen = (line: Line | null): boolean => !links || (!!line && links.has(line.link));
    for (const handshake of this.handshakes) if (chosen(handshake.line)) handshake.refuse(reason);
    return this.peers.close(reason, chosen);
  }

  private async authenticate(handshake: Handshake, login: Login): Promise<void> {
    const identified = await identifyClient(this.options, login.auth, handshake.line.info, this.problems);
    if (!handshake.line.open || !(this.versions.matches(login) || (await this.accepts(handshake, login)))) return;
    const admission = this.count(handshake, login, identified);
    // Asked again on entry, but a ticket should not be lost on a world that is full already.
    if (!this.hasPlaceFor(admission) && !this.isReturning(login, admission)) throw serverFull(this.limits);
    await spend(admission, this.problems);
    this.admit(handshake, login, admission);
  }

  private refuse(handshake: Handshake, { version }: Login, reason: SyncError, isNews = handshake.line.open): void {
    const { info } = handshake.line;
    handshake.refuse(reason);
    if (isNews && !this.peers.keptFor)
      this.problems.whenSafe(() => this.events.emit("refuse", reason, { ...info, version }));
  }

  private count({ line }: Handshake, login: Login, admission: Admission): Admission {
    return this.loginLimit.admit(asGuest(admission, this.options, login), line.info);
  }

  /** Returns whether the token, or the link's end, has settled the matter. */
  private reenter(handshake: Handshake, login: Login): boolean {
    if (!handshake.line.open) return true;
    const known = this.peers.tokens.sessionOf(login.token);
    const verdict = this.peers.tokens.verdictOn(login.token);
    if (verdict) handshake.refuse(verdict);
    else if (known) this.welcome(handshake, known, login, "resume");
    return !!(verdict ?? known);
  }

  private enter(handshake: Handshake, login: Login, admission: Admission): void {
    const { version, deaf } = login;
    const returning = this.saving.keeper?.findReturning(login, admission);
    const event = returning || this.has(admission.identity) ? "resume" : "join";
    if (!returning && !this.hasPlaceFor(admission)) this.refuse(handshake, login, serverFull(this.limits));
    else
      this.welcome(handshake, this.peers.open({ ...admission, version, deaf }, login.token, returning), login, event);
  }

  private welcome(handshake: Handshake, session: Session, login: Login, event: "join" | "resume"): void {
    const { peers, settings } = this;
    const token = randomToken();
    const resumed = !session.firstTokens.includes(login.token);
    const welcome: Welcome = {
      schema: this.versions.fingerprint,
      version: settings.version,
      peerID: session.peer.id,
      roomID: this.roomID,
      saveID: this.saving.keeper?.id,
      tickRate: settings.tickRate,
      ticksPerSend: settings.ticksPerSend,
      time: peers.time.ms,
      rewinds: settings.rewindMs > 0,
      members: this.members,
      guest: session.admission.guest,
      resumes: ++session.resumes,
      limits: this.limits,
      token,
      received: resumed ? session.channel.received : undefined,
      parts: session.channel.partial.parts.length,
      restarted: session.restarted,
    };
    handshake.finish();
    peers.tokens.assign(session, [login.token, token]);
    peers.attach(session, handshake.line, welcome, resumed ? login : {}, event);
  }

  private hasPlaceFor({ identity }: Admission): boolean {
    return this.has(identity) || this.peers.members.size < this.limits.peers;
  }
}
