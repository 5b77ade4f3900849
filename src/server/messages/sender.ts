import { Capture, type Unfit } from "../../codec/codec.js";
import { callbackFailed, checkKeys, checkOption, type Report, SyncError } from "../../errors.js";
import { ASK } from "../../protocol/message.js";
import { encodeMessage, type MessageContext, unheeded } from "../../protocol/pending-requests.js";
import type { Effect } from "../../schema/effects.js";
import type { Procedure } from "../../schema/procedures.js";
import { notSpawned } from "../../schema/synchronisable.js";
import { type Clock, soon } from "../../util/clock.js";
import type { Engine } from "../engine.js";
import type { Peer } from "../peer.js";
import type { Session } from "../peers/session.js";
import type { ServerObject } from "../state/server-object.js";
import { isYes } from "../visibility/audience.js";
import type { QueuedMessage } from "./queue.js";

/** Declared as a method, whose parameter is compared loosely, so that a typed world can stand for a plain one. */
type Picker<P> = { pick(peer: P): boolean }["pick"];

export interface BroadcastOptions<P = Peer> {
  except?: Iterable<Peer>;
  /** The peers to send to, or a function that picks them. It is asked at once, and a throw leaves that peer out. */
  audience?: Iterable<Peer> | Picker<P>;
}

interface Call {
  letter: QueuedMessage;
  procedure: Procedure;
  lastPeerID: number;
  /** The one to be asked. */
  only: Session | null;
  /** For a call made in a predicted effect: what the peer that predicted it gets in place of `letter`. */
  predicted?: { peer: unknown; letter: QueuedMessage };
}

const NO_REFS: number[] = [];

/** Messages and calls on their way from a world to its peers. */
export class MessageSender implements MessageContext {
  readonly clock: Clock;
  readonly capture: Capture;
  readonly maxPending: number;
  readonly report: Report;
  private serial = 0;
  /** Calls wait for the send, as only the end of a tick decides who sees an object. */
  private calls: Call[] = [];
  /** The objects that the post being encoded refers to. */
  private refs: number[] = [];
  /** In a world without classes there is no state to wait for, so these are served as soon as the game yields. */
  private readonly due = new Set<Session>();
  private flushQueued = false;

  constructor(private readonly engine: Engine) {
    this.clock = engine.settings.clock;
    const { references } = engine.capturer;
    this.capture = new Capture({
      hides: references.hides,
      refTo: (value, capture) => {
        const object = engine.objects.find(value);
        if (object) this.refs.push(engine.objects.handOut(object).objectID);
        return references.refTo(value, capture);
      },
    });
    this.maxPending = engine.settings.limits.pendingCalls;
    this.report = engine.problems.report;
  }

  repaired(procedure: Procedure, repair: Unfit): void {
    this.engine.problems.once(procedure, repair.code, () => repair.toError(`A value of ${procedure.label}`));
  }

  send(peer: Peer, name: string, body: unknown): void {
    this.deliver(peer.session, this.letterOf(this.encode(this.engine.registry.message(name), 0, [body]), true));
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
    problems.deferringCallbacks(() => {
      for (const peer of chosen) this.deliver(peer.session, letter);
    });
  }

  call(target: ServerObject, procedure: Procedure, values: unknown[], effect?: Effect): unknown {
    const { capturer, peers } = this.engine;
    const queue = (bytes: Uint8Array, only: Session | null, undelivered?: () => void): Call => {
      const letter = { ...this.letterOf(bytes, false), target, undelivered };
      const call = { letter, procedure, lastPeerID: peers.lastID, only };
      this.calls.push(call);
      capturer.log.hold(target.index);
      target.calledAt = capturer.log.stamp;
      capturer.touch(target);
      return call;
    };
    if (!target.alive) throw notSpawned(target.instance);
    if (!procedure.returns) {
      const bytes = effect && this.encode(procedure, target.id, values, effect.input);
      const call = queue(this.encode(procedure, target.id, values), null);
      if (bytes) call.predicted = { peer: effect.peer, letter: { ...call.letter, bytes } };
      return undefined;
    }
    const session = target.owner?.session;
    if (!session) {
      return unheeded(Promise.reject(new SyncError("no-owner", `${procedure.label} needs one owner to answer it`)));
    }
    const { requests } = session;
    const requestID = requests.nextID;
    const gone = (): void =>
      requests.fail(requestID, new SyncError("object-gone", `The owner did not have the object of ${procedure.label}`));
    const input = effect?.peer === session.peer ? effect.input : 0;
    return unheeded(
      requests.request(procedure, target.id, input, values, undefined, (bytes) => queue(bytes, session, gone)),
    );
  }

  letterOf(bytes: Uint8Array, plain: boolean): QueuedMessage {
    const refs = this.refs.length > 0 ? this.refs.splice(0) : NO_REFS;
    return { bytes, serial: ++this.serial, target: null, plain, refs };
  }

  /** Has a peer's next frame carry an object that it may see, even if that is despawned first. */
  announce(session: Session, target: ServerObject): void {
    target.calledAt = this.engine.capturer.log.stamp;
    this.deliver(session, { ...this.letterOf(new Uint8Array(), false), target });
  }

  deliver(session: Session, letter: QueuedMessage): void {
    if (!session.open) return;
    const overflow = session.mailbag.add(letter);
    if (overflow) session.end(overflow);
    else this.hurry(session);
  }

  /** Gives each of the last tick's calls to the peers that see its object and are in its audience. */
  distribute(): void {
    if (this.calls.length === 0) return;
    const { visibility, members, capturer } = this.engine;
    for (const { letter, procedure, lastPeerID, only, predicted } of this.calls.splice(0)) {
      const target = letter.target as ServerObject;
      const { audience = "everyone" } = procedure;
      const receives = (peer: Peer): boolean =>
        peer.id <= lastPeerID && visibility.sees(peer, target) && visibility.admits(audience, peer, target, procedure);
      const letterFor = (peer: Peer): QueuedMessage => (predicted?.peer === peer ? predicted.letter : letter);
      if (only && receives(only.peer)) this.deliver(only, letter);
      else if (only) letter.undelivered?.();
      else if (audience === "owner" && target.owner)
        receives(target.owner) && this.deliver(target.owner.session, letterFor(target.owner));
      else for (const peer of members) if (receives(peer)) this.deliver(peer.session, letterFor(peer));
      capturer.log.release(target.index);
    }
  }

  /** In a world without classes, has a peer's frame sent without waiting for a tick. */
  hurry(session: Session): void {
    if (!this.engine.stateless) return;
    this.due.add(session);
    if (this.flushQueued) return;
    this.flushQueued = true;
    soon(() => {
      this.flushQueued = false;
      const { problems, replicator } = this.engine;
      problems.deferringCallbacks(() => {
        for (const due of this.due) {
          this.due.delete(due);
          if (due.open) replicator.sendNow(due.peer, this.clock.now());
        }
      });
    });
  }

  private encode(procedure: Procedure, objectID: number, values: unknown[], input = 0): Uint8Array {
    return encodeMessage(this, { kind: ASK, procedure, requestID: 0, objectID, input }, values);
  }
}
