import { malformed, SyncError } from "../../errors.js";
import { Handlers } from "../../protocol/handlers.js";
import { ASK, objectIDsOf, readMessage, type WireMessage } from "../../protocol/message.js";
import { Section } from "../../protocol/sections.js";
import { ABSENT } from "../../protocol/state-table.js";
import { toClient } from "../../schema/direction.js";
import { EffectCalls } from "../../schema/effects.js";
import type { Registry } from "../../schema/registry.js";
import { Hook } from "../../util/hook.js";
import { StateMap } from "../../util/state-map.js";
import type { Peer } from "../peer.js";
import type { FrameReader } from "../peers/frame-reader.js";
import { notMade, type PeerValues } from "../peers/peer-values.js";
import type { Session } from "../peers/session.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { MessageDelivery } from "./delivery.js";
import type { MessageSender } from "./sender.js";

/** Runs what peers ask of a world, and hands their answers to whoever asked. */
export class MessageDispatch {
  readonly handlers: Handlers;
  /** A call that its caller has run ahead is about to be run or refused. */
  readonly predictedCall = new Hook<[Session, requestID: number]>();
  readonly effectCalls = new StateMap<Session, EffectCalls>(() => new EffectCalls());

  constructor(
    registry: Registry,
    frames: FrameReader,
    private readonly objects: WorldObjects,
    private readonly capturer: Capturer,
    private readonly peerValues: PeerValues,
    private readonly sender: MessageSender,
    private readonly delivery: MessageDelivery,
    problems: Problems,
  ) {
    this.handlers = new Handlers(registry, problems.once);
    frames.registerMessage(Section.message, (reader, session) => {
      const message = readMessage(reader, registry.procedures);
      return () => this.apply(session, message);
    });
  }

  private apply(session: Session, message: WireMessage): void {
    const { peerValues } = this;
    const { peer } = session;
    const requests = this.sender.requests.of(session);
    const { label, parameters, returns, direction } = message.procedure;
    if (message.kind !== ASK) {
      requests.settle(message, (result) => {
        const value = peerValues.value(peer, label, returns, result);
        return value === ABSENT ? Promise.reject(new SyncError("callback-failed", notMade(label).message)) : value;
      });
      return;
    }
    if (direction === toClient) malformed(`a call of ${label}, which only the server calls`);
    const values = message.values.map((value, i) => peerValues.value(peer, label, parameters[i], value));
    if (message.predicted) this.predictedCall.emit(session, message.requestID);
    requests.handle(message, () => {
      if (values.includes(ABSENT)) throw notMade(label);
      this.sender.checkStorage(message);
      const ids = objectIDsOf(message);
      const handOut = (): void => this.handOut(peer, ids);
      handOut();
      const result = this.run(peer, message, values);
      if (!(result instanceof Promise)) return result;
      // An async handler changes them later.
      if (ids.length > 0) result.then(handOut, handOut);
      this.sender.relayed.follow(result);
      return result;
    });
  }

  /** What a handler does to the objects that a message names arrives together, and no later than its answer. */
  private handOut(peer: Peer, ids: number[]): void {
    for (const id of ids) {
      const object = this.peerValues.visibleObject(peer, id);
      if (object) this.delivery.queues.of(peer.session).urgent.add(this.objects.handOut(object).objectID);
    }
  }

  private run(peer: Peer, { procedure, objectID, input = 0 }: WireMessage, values: unknown[]): unknown {
    if (procedure.kind === "message") return this.handlers.run(procedure, values[0], peer);
    const object = this.peerValues.target(peer, objectID, procedure);
    this.capturer.touch(object);
    const instance = object.instance as unknown as Record<string, (...values: unknown[]) => unknown>;
    const call = (): unknown => instance[procedure.name](...values, peer);
    return this.effectCalls.of(peer.session).runOnce(input, procedure, object.id, false, call);
  }
}
