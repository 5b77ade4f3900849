import { Capture, type References, type Unfit } from "../../codec/codec.js";
import { callbackFailed, checkKeys, checkOption, type Report } from "../../errors.js";
import { Rejection } from "../../protocol/failure.js";
import { ASK, type WireMessage } from "../../protocol/message.js";
import { encodeMessage, type MessageContext, PendingRequests } from "../../protocol/pending-requests.js";
import { Group } from "../../schema/group.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Registry } from "../../schema/registry.js";
import type { Clock } from "../../util/clock.js";
import { StateMap } from "../../util/state-map.js";
import type { Peer } from "../peer.js";
import type { Peers } from "../peers/peers.js";
import type { Session } from "../peers/session.js";
import type { Problems } from "../problems.js";
import { isDurable } from "../saving/keeper.js";
import type { Saving } from "../saving/saving.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import { isYes } from "../visibility/audience.js";
import type { Groups } from "../visibility/groups.js";
import type { MessageDelivery } from "./delivery.js";
import type { QueuedMessage } from "./queue.js";
import type { RelayMeter } from "./relay-meter.js";

/** Declared as a method, whose parameter is compared loosely, so that a typed world can stand for a plain one. */
type Picker<P> = { pick(peer: P): boolean }["pick"];

export interface BroadcastOptions<P = Peer> {
  except?: Iterable<Peer>;
  /** The peers to send to, a `group`, or a function that picks them. It is asked at once, and a throw leaves that peer out. */
  audience?: Iterable<Peer> | Group | Picker<P>;
}

const NO_REFS: number[] = [];

/** Encodes a world's messages, requests and answers, and says whom each is for. */
export class MessageSender implements MessageContext {
  readonly clock: Clock;
  readonly capture: Capture;
  readonly maxPending: number;
  readonly report: Report;
  readonly requests = new StateMap<Session, PendingRequests>(
    (session) =>
      new PendingRequests(
        this,
        ({ bytes }) => this.answer(session, bytes),
        ({ bytes }, message) => this.reply(session, bytes, message),
      ),
  );
  private serial = 0;
  /** The objects that the message being encoded refers to. */
  private refs: number[] = [];

  constructor(
    private readonly registry: Registry,
    private readonly peers: Peers,
    objects: WorldObjects,
    references: References,
    private readonly groups: Groups,
    private readonly delivery: MessageDelivery,
    readonly relayed: RelayMeter,
    private readonly saving: Saving,
    private readonly problems: Problems,
  ) {
    this.clock = peers.clock;
    this.capture = new Capture({
      hides: references.hides,
      refTo: (value, capture) => {
        const object = objects.find(value);
        if (object) this.refs.push(objects.handOut(object).objectID);
        return references.refTo(value, capture);
      },
    });
    this.maxPending = peers.limits.pendingCalls;
    this.report = problems.report;
    peers.opened.add((session) => {
      if (session.admission.deaf)
        this.requests
          .of(session)
          .end(new Rejection("no-handler", "That client's version of the game has no messages or calls"));
    });
    peers.ending.add((session, reason) => this.requests.of(session).end(reason));
  }

  repaired(procedure: Procedure, repair: Unfit): void {
    this.problems.once(procedure, repair.code, () => repair.toError(`A value of ${procedure.label}`));
  }

  send(session: Session, name: string, body: unknown): void {
    const bytes = this.encode(this.registry.message(name), 0, [body]);
    this.relayed.count(bytes.length, session.peer);
    this.delivery.deliver(session, this.queued(bytes, true));
  }

  request(session: Session, name: string, body: unknown, timeoutMs: number | undefined): Promise<unknown> {
    return this.requests.of(session).request(this.registry.message(name), 0, 0, [body], timeoutMs);
  }

  broadcast(name: string, body: unknown, options: BroadcastOptions = {}): void {
    checkKeys("broadcast", options, ["except", "audience"]);
    const { problems } = this;
    const { present } = this.peers;
    const { audience: given = present } = options;
    checkOption(typeof given !== "string", "The audience of a broadcast is a list of peers, a group or a function");
    const audience = given instanceof Group ? this.membersOf(given) : given;
    const procedure = this.registry.message(name);
    const message = this.queued(this.encode(procedure, 0, [body]), true);
    const except = new Set(options.except);
    const admits = (peer: Peer): boolean => {
      try {
        return typeof audience !== "function" || peer.seesAll || isYes(audience(peer));
      } catch (cause) {
        problems.once(procedure, "audience", () => callbackFailed(`The audience of ${procedure.label}`, cause));
        return false;
      }
    };
    const peers = [...new Set(typeof audience === "function" ? present : audience)];
    const chosen = peers.filter((peer) => present.has(peer) && !except.has(peer) && admits(peer));
    if (chosen.length > 0) this.relayed.count(message.bytes.length, chosen.length > 1 ? undefined : chosen[0]);
    // A peer whose queue overflows leaves, and what `leave` sends must not overtake this.
    problems.deferringCallbacks(() => {
      for (const peer of chosen) this.delivery.deliver(peer.session, message);
    });
  }

  private membersOf({ name }: Group): Peer[] {
    checkOption(typeof name !== "function", 'A broadcast has no object, so its group needs a name, as in group("red")');
    return [...this.groups.membersOf(name), ...this.groups.seeingAll];
  }

  /** Queues a section that means something to this login alone. */
  answer(session: Session, bytes: Uint8Array): void {
    this.relayed.countTraced(bytes.length, session.peer);
    this.delivery.deliver(session, this.queued(bytes, false));
  }

  /** Throws for a request that must not run, as its effect could not be stored. */
  checkStorage(message: WireMessage): void {
    if (this.saving.keeper?.away && isDurable(message))
      throw new Rejection(
        "storage-unavailable",
        `${message.procedure.label} was not run, as the server cannot save just now`,
      );
  }

  private reply(session: Session, bytes: Uint8Array, message: WireMessage): void {
    const { keeper } = this.saving;
    if (!keeper || !isDurable(message)) {
      this.answer(session, bytes);
      return;
    }
    this.relayed.countTraced(bytes.length, session.peer);
    const queued = this.queued(bytes, false);
    keeper.whenStored((failure) => {
      const text = `${message.procedure.label} has run, but the server could not save its effect, which a crash may undo`;
      if (failure || keeper.lacks(session.peer, message))
        this.requests.of(session).refuse(message, new Rejection("outcome-unknown", text));
      else this.delivery.deliver(session, { ...queued, serial: ++this.serial });
    });
  }

  /** Has a peer's next frame carry an object that it may see, even if that is despawned before then. */
  announce(session: Session, target: ServerObject): void {
    // One that is despawned already may be about to be freed, and a queue must not name it.
    if (!target.alive) return;
    this.delivery.deliver(session, { ...this.queued(new Uint8Array(), false), target });
  }

  encode(procedure: Procedure, objectID: number, values: unknown[], input = 0): Uint8Array {
    return encodeMessage(this, { kind: ASK, procedure, requestID: 0, objectID, input }, values).bytes;
  }

  /** Gives what has just been encoded its place in the order of all messages. */
  queued(bytes: Uint8Array, plain: boolean): QueuedMessage {
    const refs = this.refs.length > 0 ? this.refs.splice(0) : NO_REFS;
    return { bytes, serial: ++this.serial, target: null, plain, refs };
  }
}
