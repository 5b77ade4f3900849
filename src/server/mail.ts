import { Capture, type Unfit } from "../codec/codec.js";
import { callbackFailed, checkKeys, checkOption, type Report, SyncError } from "../errors.js";
import { type Clock, soon } from "../protocol/clock.js";
import { encodePost, type PostOffice, unheeded } from "../protocol/exchange.js";
import { ASK } from "../protocol/post.js";
import type { Procedure } from "../schema/procedures.js";
import { notSpawned } from "../schema/synchronisable.js";
import { isYes } from "./audience.js";
import type { Connection } from "./connection.js";
import type { Engine } from "./engine.js";
import type { Entry } from "./entry.js";
import type { Letter } from "./mailbag.js";
import type { Peer } from "./peer.js";

/** Declared as a method, whose parameter is compared loosely, so that a typed world can stand for a plain one. */
type Picker<P> = { pick(peer: P): boolean }["pick"];

export interface BroadcastOptions<P = Peer> {
  except?: Iterable<Peer>;
  /** The peers to send to, or a function that picks them. It is asked at once, and a throw leaves that peer out. */
  audience?: Iterable<Peer> | Picker<P>;
}

/** Messages and calls on their way from a world to its peers. */
export class Mail implements PostOffice {
  readonly clock: Clock;
  readonly capture: Capture;
  readonly maxPending: number;
  readonly report: Report;
  private serial = 0;
  /** Calls wait for the send, as only the end of a tick decides who sees an object. `only` is the one to be asked. */
  private calls: { letter: Letter; procedure: Procedure; lastPeerID: number; only: Connection | null }[] = [];
  /** In a world without classes there is no state to wait for, so these are served as soon as the game yields. */
  private readonly due = new Set<Connection>();
  private flushQueued = false;

  constructor(private readonly engine: Engine) {
    this.clock = engine.settings.clock;
    this.capture = new Capture(engine.capturer.references);
    this.maxPending = engine.settings.limits.pendingCalls;
    this.report = engine.problems.report;
  }

  repaired(procedure: Procedure, repair: Unfit): void {
    this.engine.problems.once(procedure, repair.code, () => repair.toError(`A value of ${procedure.label}`));
  }

  send(peer: Peer, name: string, body: unknown): void {
    this.deliver(peer.connection, this.letterOf(this.encode(this.engine.registry.message(name), 0, [body]), true));
  }

  broadcast(name: string, body: unknown, options: BroadcastOptions = {}): void {
    checkKeys("broadcast", options, ["except", "audience"]);
    const { present, registry, problems } = this.engine;
    const { audience = present } = options;
    checkOption(typeof audience !== "string", "The audience of a broadcast is a list of peers or a function");
    const procedure = registry.message(name);
    const letter = this.letterOf(this.encode(procedure, 0, [body]), true);
    const except = new Set(options.except);
    const admits = (peer: Peer): boolean => {
      try {
        return typeof audience !== "function" || isYes(audience(peer));
      } catch (cause) {
        problems.once(procedure, "audience", () => callbackFailed(`The audience of ${procedure.label}`, cause));
        return false;
      }
    };
    const peers = [...new Set(typeof audience === "function" ? present : audience)];
    const chosen = peers.filter((peer) => present.has(peer) && !except.has(peer) && admits(peer));
    // A peer whose queue overflows leaves, and what `leave` sends must not overtake this.
    problems.exclusively(() => {
      for (const peer of chosen) this.deliver(peer.connection, letter);
    });
  }

  call(target: Entry, procedure: Procedure, values: unknown[]): unknown {
    const { capturer, peers } = this.engine;
    const queue = (bytes: Uint8Array, only: Connection | null, undelivered?: () => void): void => {
      const letter = { bytes, serial: ++this.serial, target, plain: false, undelivered };
      this.calls.push({ letter, procedure, lastPeerID: peers.lastID, only });
      capturer.ledger.hold(target.index);
      target.calledAt = capturer.ledger.stamp;
      capturer.touch(target);
    };
    if (!target.alive) throw notSpawned(target.object);
    if (!procedure.returns) return queue(this.encode(procedure, target.id, values), null);
    const connection = target.owner?.connection;
    if (!connection) {
      return unheeded(Promise.reject(new SyncError("no-owner", `${procedure.label} needs one owner to answer it`)));
    }
    const { exchange } = connection;
    const requestID = exchange.nextID;
    const gone = (): void =>
      exchange.fail(requestID, new SyncError("object-gone", `The owner did not have the object of ${procedure.label}`));
    return unheeded(
      exchange.request(procedure, target.id, values, undefined, (bytes) => queue(bytes, connection, gone)),
    );
  }

  letterOf(bytes: Uint8Array, plain: boolean): Letter {
    return { bytes, serial: ++this.serial, target: null, plain };
  }

  deliver(connection: Connection, letter: Letter): void {
    if (!connection.open) return;
    const overflow = connection.mailbag.add(letter);
    if (overflow) connection.end(overflow);
    else this.hurry(connection);
  }

  /** Gives each of the last tick's calls to the peers that see its object and are in its audience. */
  distribute(): void {
    if (this.calls.length === 0) return;
    const { visibility, members, capturer } = this.engine;
    for (const { letter, procedure, lastPeerID, only } of this.calls.splice(0)) {
      const target = letter.target as Entry;
      const { audience = "everyone" } = procedure;
      const receives = (peer: Peer): boolean =>
        peer.id <= lastPeerID && visibility.sees(peer, target) && visibility.admits(audience, peer, target, procedure);
      if (only && receives(only.peer)) this.deliver(only, letter);
      else if (only) letter.undelivered?.();
      else if (audience === "owner" && target.owner)
        receives(target.owner) && this.deliver(target.owner.connection, letter);
      else for (const peer of members) if (receives(peer)) this.deliver(peer.connection, letter);
      capturer.ledger.release(target.index);
    }
  }

  /** In a world without classes, has a peer's frame sent without waiting for a tick. */
  hurry(connection: Connection): void {
    if (!this.engine.stateless) return;
    this.due.add(connection);
    if (this.flushQueued) return;
    this.flushQueued = true;
    soon(() => {
      this.flushQueued = false;
      const { problems, replicator } = this.engine;
      problems.exclusively(() => {
        for (const due of this.due) {
          this.due.delete(due);
          if (due.open) replicator.sendNow(due.peer, this.clock.now());
        }
      });
    });
  }

  private encode(procedure: Procedure, objectID: number, values: unknown[]): Uint8Array {
    return encodePost(this, { kind: ASK, procedure, requestID: 0, objectID }, values);
  }
}
