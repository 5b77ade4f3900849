import { SyncError } from "../errors.js";
import type { Events } from "../events.js";
import type { Clock } from "../protocol/clock.js";
import type { Limits } from "../protocol/limits.js";
import type { Line } from "../protocol/line.js";
import type { Link } from "../protocol/link.js";
import { encodeJson, fingerprint, type Login, Packet } from "../protocol/packets.js";
import type { Description } from "../schema/registry.js";
import { Connection, type ConnectionHost } from "./connection.js";
import type { Engine } from "./engine.js";
import { Handshake, type HandshakeHost } from "./handshake.js";
import type { Inbox } from "./inbox.js";
import { Knowledge } from "./knowledge.js";
import type { Peer } from "./peer.js";
import type { WorldEvents } from "./world.js";

/** Lets peers in and sees them out. */
export class Peers implements HandshakeHost, ConnectionHost {
  readonly handshakes = new Set<Handshake>();
  readonly clock: Clock;
  readonly limits: Limits;
  readonly inbox: Inbox;
  private readonly description: Description;
  private readonly fingerprint: string;
  private lastID = 0;

  constructor(
    private readonly engine: Engine,
    private readonly events: Events<WorldEvents>,
  ) {
    this.clock = engine.settings.clock;
    this.limits = engine.settings.limits;
    this.inbox = engine.inbox;
    this.description = engine.registry.describe();
    this.fingerprint = fingerprint(this.description);
  }

  accept(link: Link): void {
    const full = this.engine.members.size + this.handshakes.size >= this.limits.peers;
    const handshake = new Handshake(link, this);
    handshake.start();
    if (full)
      handshake.refuse(new SyncError("server-full", `The server has its ${this.limits.peers} peers (limits.peers)`));
  }

  login(handshake: Handshake, login: Login): void {
    if (login.schema === this.fingerprint) this.inbox.add(() => this.join(handshake));
    else handshake.refuse({ code: "schema-mismatch", message: "The schemas differ", description: this.description });
  }

  ended(peer: Peer, reason: SyncError): void {
    const { engine } = this;
    engine.problems.whenSafe(() => {
      engine.present.delete(peer);
      this.events.emit("leave", peer, reason);
      engine.objects.releaseOwner(peer);
      engine.members.delete(peer);
      engine.replicator.forget(peer.connection.knowledge);
    });
  }

  /** Closes everyone, or those who came by one of `links`. */
  close(reason: SyncError, links?: ReadonlySet<Link>): void {
    const chosen = (line: Line | null): boolean => !links || (!!line && links.has(line.link));
    for (const handshake of this.handshakes) if (chosen(handshake.line)) handshake.refuse(reason);
    for (const { connection } of this.engine.members) if (chosen(connection.channel.line)) connection.end(reason);
  }

  private join(handshake: Handshake): void {
    const { engine, limits } = this;
    const { line } = handshake;
    if (!line.open) return;
    handshake.finish();
    const connection = new Connection(++this.lastID, new Knowledge(engine.capturer), this);
    const { peer } = connection;
    engine.members.add(peer);
    engine.present.add(peer);
    engine.problems.exclusively(() => {
      engine.problems.whenSafe(() => this.events.emit("join", peer));
      connection.attach(
        line,
        encodeJson(Packet.welcome, { peerID: peer.id, tickRate: engine.settings.tickRate, limits }),
      );
    });
  }
}
