import { checkKeys, checkOption, SyncError } from "../errors.js";
import type { BodyAnd, Messages, ReplyOf, RequestOptions } from "../schema/decorators/message.js";
import type { GameTypes } from "../schema/game-types.js";
import type { GroupName } from "../schema/group.js";
import type { Identity } from "../schema/synchronisable.js";
import type { Limits } from "../transport/limits.js";
import type { ConnectionStats } from "../transport/traffic.js";
import type { Session } from "./peers/session.js";
import type { View } from "./visibility/interest.js";
import { PeerGroups } from "./visibility/peer-groups.js";

/** The type of `peer.data`. Add your own members to it by declaration merging. */
export interface PeerData {
  [name: string]: unknown;
}

export type GameAuth = GameTypes extends { auth: infer Auth } ? Auth : unknown;

/** What a peer needs of its world. */
export interface PeerHost {
  readonly limits: Limits;
  /** Throws if the view makes no sense. */
  viewChosen(peer: Peer, view: View | null): void;
  /** It has joined or left a group, or without one, its `seesAll` has changed. */
  audiencesChanged(peer: Peer, name?: GroupName): void;
  send(session: Session, name: string, body: unknown): void;
  request(session: Session, name: string, body: unknown, timeoutMs: number | undefined): Promise<unknown>;
}

/** A client, as the server sees it. It stays the same through a resume, and with `identify` through a reload. */
export class Peer<M extends Messages = Messages, Auth = GameAuth> {
  /** What `authenticate` returned. */
  auth!: Auth;
  /** The game's own. */
  data: PeerData = {};
  /** @internal */
  declare session: Session;

  declare private readonly host: PeerHost;
  private ownView: View | null = null;
  private ownGroups: PeerGroups | undefined;
  private passesAll = false;
  private ownBudget: number | null = null;

  /** @internal */
  constructor(
    readonly id: number,
    host: PeerHost,
  ) {
    // Not enumerable, so that logging a peer shows what the game cares about.
    Object.defineProperties(this, { session: { writable: true }, host: { value: host } });
  }

  /** What `identify` returned for it. A guest has none. */
  get identity(): Identity | undefined {
    return this.session.admission.guest ? undefined : this.session.identity;
  }

  /** The `version` of its client. It is unknown until a peer from before a restart is back. */
  get version(): number | undefined {
    return this.session.admission.version;
  }

  /** The names of the `group` audiences that it is in. Add and delete them. */
  get groups(): Set<GroupName> {
    this.ownGroups ??= new PeerGroups((name) => this.host.audiencesChanged(this as Peer, name));
    return this.ownGroups;
  }

  /** Whether it passes every audience and view, as an admin or a commentator does. That gives no right to write or call. */
  get seesAll(): boolean {
    return this.passesAll;
  }

  set seesAll(seesAll: boolean) {
    checkOption(typeof seesAll === "boolean", `seesAll must be true or false, not ${typeof seesAll}`);
    if (seesAll === this.passesAll) return;
    this.passesAll = seesAll;
    this.host.audiencesChanged(this as Peer);
  }

  /** What it sees of the objects that the world's `interest` places. Without a view it sees only its own. */
  get view(): View | null {
    return this.ownView;
  }

  set view(view: View | null) {
    this.host.viewChosen(this as Peer, view ?? null);
    this.ownView = view ?? null;
  }

  /** Its byte budget. It starts as `limits.bytesPerSecond`, and `Infinity` is none. */
  get bytesPerSecond(): number {
    return this.ownBudget ?? this.host.limits.bytesPerSecond;
  }

  set bytesPerSecond(bytes: number) {
    checkOption(typeof bytes === "number" && bytes > 0, "bytesPerSecond must be a number above 0");
    this.ownBudget = bytes;
  }

  /** @internal The budget that the game has given it. */
  get chosenBudget(): number | null {
    return this.ownBudget;
  }

  /** False between `drop` and `resume`, and after `leave`. */
  get connected(): boolean {
    return this.session.channel.line !== null;
  }

  /** Counted since it joined. */
  get stats(): ConnectionStats {
    return this.session.meter.total();
  }

  /** Counted since the last call. */
  takeStats(): ConnectionStats {
    return this.session.meter.take();
  }

  /** Sends a named message, after the state of this tick. Sending to a peer that has left does nothing. */
  send<Name extends keyof M & string>(name: Name, ...body: BodyAnd<M[Name], never>): void;
  send(name: string, body?: unknown, _none?: never): void {
    this.host.send(this.session, name, body);
  }

  request<Name extends keyof M & string>(
    name: Name,
    ...rest: BodyAnd<M[Name], RequestOptions>
  ): Promise<ReplyOf<M[Name]>>;
  async request(name: string, body?: unknown, options: RequestOptions = {}): Promise<unknown> {
    checkKeys("request", options, ["timeoutMs"]);
    return this.host.request(this.session, name, body, options.timeoutMs);
  }

  /** Ends the connection for good. The client's `status` event gives the code `kicked` and this reason. */
  close(reason = "Closed by the server"): void {
    this.session.end(new SyncError("kicked", reason));
  }
}
