import { type ErrorCode, guard, malformed, SyncError } from "../../errors.js";
import type { Close, DescriptionAnswer, Login, RoomRequest, Welcome } from "../../protocol/handshake.js";
import { type Description, differences, fingerprint } from "../../schema/description.js";
import { Registry } from "../../schema/registry.js";
import { checkVersions, earlierNames } from "../../schema/versions.js";
import type { Line } from "../../transport/line.js";
import { asProtocolError, decodeJson, encodeJson, Packet } from "../../transport/packet.js";
import { Meter } from "../../transport/traffic.js";
import { type Clock, systemClock } from "../../util/clock.js";
import { inDevelopment } from "../../util/development.js";
import type { Events } from "../../util/events.js";
import { Hook } from "../../util/hook.js";
import { randomToken } from "../../util/token.js";
import { Lifecycle } from "../callbacks/lifecycle.js";
import { Families } from "../containment/families.js";
import type { ClientEvents, ClientOptions, Status } from "../options.js";
import { Replica } from "../state/replica.js";
import { Translation } from "../versions/translation.js";
import { Dialler, type DiallerHost } from "./dialler.js";
import { Guest } from "./guest.js";
import { Session, type SessionHost } from "./session.js";
import { StallWatch } from "./stall.js";

/** Ends of a link that may be gone by the next attempt. Every other reason is final. */
const PASSING: ErrorCode[] = [
  "link-lost",
  "silence",
  "connect-failed",
  "login-timeout",
  "queue-full",
  "redirect",
  "server-closed",
  "server-full",
  "storage-unavailable",
  "store-unavailable",
  "too-many-logins",
];
/** How often a first login is tried again when its link breaks. Any other failure of it is the game's to handle. */
const FIRST_LOGIN_RETRIES = 3;
const MOST_DESCRIPTION_BYTES = 4_000_000;

/** A client's state of connection: it logs in, resumes, logs in afresh when it has been forgotten, and ends. */
export class Connection implements SessionHost, DiallerHost {
  status: Status = "connecting";
  session: Session | null = null;
  /** Lets a simulation deliver what is under way while no further input is read. */
  paused = false;
  readonly ready: Promise<void>;
  readonly clock: Clock;
  readonly replica: Replica;
  readonly families: Families;
  readonly lifecycle: Lifecycle;
  readonly meter: Meter;
  readonly stall: StallWatch;
  /** A login has begun, and has had no frame yet. */
  readonly started = new Hook<[Session]>();
  private settleReady!: { resolve(): void; reject(error: SyncError): void };
  roomID: string | undefined;
  serverVersion: number | undefined;
  /** From the last description that a server has sent. */
  private translation: Translation | undefined;
  private readonly was: Map<string, string[]>;
  private room: RoomRequest | undefined;
  private saveID: string | undefined;
  private token = randomToken();
  private readonly fingerprint: string;
  private readonly guest: Guest;
  private readonly dialler: Dialler;
  /** Set from a fresh login that replaces an earlier one until its first state is in. */
  private forgotten: SyncError | undefined;
  /** What came up while a frame was being applied. A link may deliver from inside `send`, and callbacks may close. */
  private waiting: (() => void)[] | null = null;

  constructor(
    private readonly options: ClientOptions,
    private readonly events: Events<ClientEvents>,
  ) {
    const registry = new Registry(options.classes, options.messages);
    checkVersions(options);
    this.was = earlierNames(options, registry);
    this.clock = options.clock ?? systemClock;
    this.replica = new Replica(registry, events.report);
    this.families = new Families(this.replica);
    this.lifecycle = new Lifecycle(this.replica, this.families);
    this.meter = new Meter(this.clock);
    this.stall = new StallWatch(this.clock, (stalled) => events.emit("stall", stalled));
    this.fingerprint = fingerprint(registry.description);
    // A reload into another version, or after an edit, is the same player.
    this.guest = new Guest(options.version === undefined && !inDevelopment() ? this.fingerprint : "versioned");
    this.room = options.room;
    this.ready = new Promise((resolve, reject) => {
      this.settleReady = { resolve, reject };
    });
    // A game may follow `status` instead.
    this.ready.catch(() => {});
    this.dialler = new Dialler(options.dial, options.auth, this.clock, this);
  }

  open(): void {
    void this.dialler.open();
  }

  /** The session to send through. It takes messages while reconnecting too. */
  liveSession(evenIfClosed = false): Session {
    if (this.session && (evenIfClosed || this.status !== "closed")) return this.session;
    throw new SyncError(
      "not-connected",
      `The client is ${this.status}${this.session ? "" : ": await client.ready first"}`,
    );
  }

  close(): void {
    this.inTurn(() => {
      const reason = new SyncError("closed", "The client was closed");
      this.session?.flush(true, true);
      this.dialler.stop(reason);
      this.end(reason);
    });
  }

  login(auth: unknown): Login {
    return {
      schema: this.fingerprint,
      version: this.options.version,
      compatibleWith: this.options.compatibleWith,
      deaf: this.replica.registry.procedures.length === 0 || undefined,
      guest: this.options.guest ?? this.guest.secret,
      token: this.token,
      room: this.room,
      received: this.session?.channel.received,
      parts: this.session?.channel.partial.parts.length,
      auth,
    };
  }

  packet(line: Line, bytes: Uint8Array): void {
    const kept = this.waiting ? new Uint8Array(bytes) : bytes;
    this.inTurn(() => line === this.dialler.line && this.receive(line, kept));
  }

  lost(reason: SyncError): void {
    const { session, dialler } = this;
    const again = session
      ? PASSING.includes(reason.code)
      : reason.code === "link-lost" && dialler.failures < FIRST_LOGIN_RETRIES;
    if (!again || this.options.reconnect === false) {
      session?.interrupt();
      this.end(reason);
      return;
    }
    // Only another process can say that the room's has died, but that other may be the one that has gone: try each in turn.
    dialler.bypassing = !!session && dialler.failures > 0 && !dialler.bypassing;
    dialler.redial();
    this.interrupt(reason);
  }

  private interrupt(reason: SyncError): void {
    this.session?.interrupt();
    if (this.status !== "connected") return;
    this.setStatus("reconnecting", reason);
    this.stall.lost();
  }

  updated(first: boolean): void {
    if (first) {
      this.setStatus("connected", this.forgotten);
      this.forgotten = undefined;
      this.settleReady.resolve();
    }
    this.events.emit("update");
  }

  inTurn(run: () => void): void {
    if (this.waiting) {
      this.waiting.push(run);
      return;
    }
    this.waiting = [run];
    for (const next of this.waiting) {
      try {
        if (this.status !== "closed") next();
      } catch (problem) {
        const error = asProtocolError(problem);
        this.dialler.stop(error);
        this.end(error);
      }
    }
    this.waiting = null;
  }

  private receive(line: Line, bytes: Uint8Array): void {
    if (bytes[0] === Packet.close) {
      const { code, message, description, redirect, version } = decodeJson<Close>(bytes);
      this.serverVersion = version ?? this.serverVersion;
      const mayFollow = !this.session || this.options.reconnect !== false;
      if (redirect && mayFollow && this.dialler.follow(redirect.url)) {
        this.room = redirect.room;
        this.interrupt(new SyncError(code, String(message)));
        return;
      }
      this.dialler.lose(
        new SyncError(
          code,
          description ? differences(description, this.replica.registry.description) : String(message),
        ),
      );
    } else if (this.session?.channel.line === line) {
      this.receiveInSession(this.session, bytes);
    } else if (bytes[0] === Packet.welcome) {
      this.welcome(line, decodeJson<Welcome>(bytes));
    } else if (bytes[0] === Packet.description && this.options.version !== undefined) {
      this.pair(line, bytes, this.options.version);
    } else {
      malformed("a packet is out of turn");
    }
  }

  /** Answers the description of a server of another version. */
  private pair(line: Line, bytes: Uint8Array, version: number): void {
    if (bytes.length > MOST_DESCRIPTION_BYTES)
      throw new SyncError("message-too-large", `The server's description is over ${MOST_DESCRIPTION_BYTES} bytes`);
    const description = decodeJson<Description>(bytes);
    const { schemas, procedures } = this.replica.registry;
    this.serverVersion = description.version;
    this.translation = new Translation(description, { version, schemas, procedures, was: this.was });
    const conflicts = this.translation.conflicts.join("\n");
    // The server takes only small packets before the welcome.
    const answer: DescriptionAnswer = { refusal: conflicts.slice(0, 1000) || undefined };
    line.send(encodeJson(Packet.description, answer));
    if (conflicts) this.dialler.lose(new SyncError("schema-mismatch", conflicts));
  }

  private receiveInSession(session: Session, bytes: Uint8Array): void {
    const { progress } = session;
    session.channel.receive(bytes);
    // Packets still arrive in a hidden tab, whose timers may wait a minute. A frame has flushed already.
    if (bytes[0] === Packet.ping) session.flush();
    if (this.status === "connected") this.stall.heard(session.channel);
    if (session.progress === progress) return;
    guard(this.events.report, "onProgress", () => this.options.onProgress?.(session.progress));
  }

  private welcome(line: Line, welcome: Welcome): void {
    this.dialler.welcomed();
    this.token = welcome.token;
    this.serverVersion = welcome.version;
    if (welcome.guest) this.guest.keep();
    this.roomID = welcome.roomID;
    if (welcome.roomID) this.room = { id: welcome.roomID };
    if (this.session && welcome.received !== undefined) {
      this.session.resumes = welcome.resumes;
      this.session.channel.attach(line, null, welcome.received, welcome.parts);
      this.session.flush();
      if (this.session.hasState) this.setStatus("connected");
      return;
    }
    if (this.session) {
      const { restarted, saveID, peerID } = welcome;
      const keeps = !restarted && !!saveID && saveID === this.saveID && peerID === this.replica.peerID;
      if (restarted) this.forgotten = new SyncError("queue-full", `${restarted}, so this client has logged in afresh`);
      else if (keeps)
        this.forgotten = new SyncError("restarted", "The server has restarted, and has kept this client's peer");
      else
        this.forgotten = new SyncError(
          "forgotten",
          "The server no longer knew this client, so it has logged in afresh",
        );
      const unknown =
        this.saveID &&
        !restarted &&
        new SyncError("outcome-unknown", "The server has restarted, with or without the effect of this");
      this.session.end(unknown || this.forgotten, keeps);
    }
    this.saveID = welcome.saveID;
    const translation =
      welcome.schema === this.fingerprint ? undefined : (this.translation ?? malformed("a welcome to another game"));
    this.session = new Session(welcome, this, (error) => this.dialler.lose(error), translation);
    this.started.emit(this.session);
    this.session.channel.attach(line, null);
  }

  private end(reason: SyncError): void {
    if (this.status === "closed") return;
    this.status = "closed";
    this.dialler.stop();
    this.stall.stop();
    this.guest.release();
    this.session?.end(reason);
    this.settleReady.reject(reason);
    this.setStatus("closed", reason);
  }

  private setStatus(status: Status, reason?: SyncError): void {
    this.status = status;
    this.events.emit("status", status, reason);
  }
}
