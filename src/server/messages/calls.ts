import { SyncError } from "../../errors.js";
import { unheeded } from "../../protocol/failure.js";
import type { Effect } from "../../schema/effects.js";
import type { Procedure } from "../../schema/procedures.js";
import { notSpawned } from "../../schema/synchronisable.js";
import type { Peer } from "../peer.js";
import type { Peers } from "../peers/peers.js";
import type { Session } from "../peers/session.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import type { Addressees, Visibility } from "../visibility/visibility.js";
import type { MessageDelivery } from "./delivery.js";
import type { QueuedMessage } from "./queue.js";
import type { MessageSender } from "./sender.js";

interface Call {
  message: QueuedMessage;
  procedure: Procedure;
  lastPeerID: number;
  group: Addressees | undefined;
  /** The one to be asked. */
  only: Session | null;
  /** For a call made in a predicted effect: what the peer that predicted it, or with none every peer, gets in place of `message`. */
  predicted?: { peer: unknown; message: QueuedMessage };
}

/** Calls to clients. They wait for the send, as only the end of a tick decides who sees an object. */
export class Calls {
  private readonly waiting: Call[] = [];

  constructor(
    private readonly peers: Peers,
    objects: WorldObjects,
    private readonly capturer: Capturer,
    send: Send,
    private readonly visibility: Visibility,
    private readonly sender: MessageSender,
    private readonly delivery: MessageDelivery,
  ) {
    objects.sendCall = (...call) => this.call(...call);
    send.selecting.add(() => this.waiting.length > 0 && this.distribute());
  }

  private call(target: ServerObject, procedure: Procedure, values: unknown[], effect?: Effect): unknown {
    const { sender } = this;
    const queue = (bytes: Uint8Array, only: Session | null, undelivered?: () => void): Call => {
      const message = { ...sender.queued(bytes, false), target, undelivered };
      const call = {
        message,
        procedure,
        lastPeerID: this.peers.lastID,
        group: this.visibility.groupOf(procedure, target),
        only,
      };
      sender.relayed.count(bytes.length, (procedure.audience === "owner" && target.owner) || undefined);
      this.waiting.push(call);
      this.visibility.retain(target);
      this.capturer.touch(target);
      return call;
    };
    if (!target.alive) throw notSpawned(target.instance);
    if (!procedure.returns) {
      const bytes = effect && sender.encode(procedure, target.id, values, effect.input);
      const call = queue(sender.encode(procedure, target.id, values), null);
      if (bytes) call.predicted = { peer: effect.peer, message: { ...call.message, bytes } };
      return undefined;
    }
    const session = target.owner?.session;
    if (!session) {
      return unheeded(Promise.reject(new SyncError("no-owner", `${procedure.label} needs one owner to answer it`)));
    }
    const requests = sender.requests.of(session);
    const requestID = requests.nextID;
    const gone = (): void =>
      requests.fail(requestID, new SyncError("object-gone", `The owner did not have the object of ${procedure.label}`));
    const input = effect?.peer === session.peer ? effect.input : 0;
    return unheeded(
      requests.request(procedure, target.id, input, values, undefined, ({ bytes }) => queue(bytes, session, gone)),
    );
  }

  /** Gives each call to the peers that see its object and are in its audience. */
  private distribute(): void {
    const { visibility, delivery } = this;
    for (const { message, procedure, lastPeerID, group, only, predicted } of this.waiting.splice(0)) {
      const target = message.target as ServerObject;
      const receives = (peer: Peer): boolean => peer.id <= lastPeerID && visibility.sees(peer, target);
      if (only && target.isOwnedBy(only.peer) && receives(only.peer)) delivery.deliver(only, message);
      else if (only) message.undelivered?.();
      for (const peer of only ? [] : visibility.audienceOf(procedure, target, group)) {
        const hasPredicted = predicted && (predicted.peer ?? peer) === peer;
        if (receives(peer)) delivery.deliver(peer.session, hasPredicted ? predicted.message : message);
      }
      visibility.release(target);
    }
  }
}
