import { BitWriter } from "../../codec/bit-writer.js";
import { SyncError } from "../../errors.js";
import { soon } from "../../util/clock.js";
import { StateMap } from "../../util/state-map.js";
import type { Settings } from "../options.js";
import type { Peers } from "../peers/peers.js";
import type { Session } from "../peers/session.js";
import type { Problems } from "../problems.js";
import type { Baselines, Recipient } from "../state/baseline.js";
import type { Frame } from "../state/frame.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import type { Visibility } from "../visibility/visibility.js";
import { MessageQueue, type QueuedMessage } from "./queue.js";

/** Keeps each session's queue of messages, and empties it into its frames. */
export class MessageDelivery {
  readonly queues: StateMap<Recipient, MessageQueue>;
  /** In a world without classes there is no state to wait for, so these are served as soon as the game yields. */
  private readonly due = new Set<Session>();
  private flushQueued = false;

  constructor(
    private readonly peers: Peers,
    private readonly send: Send,
    private readonly baselines: Baselines,
    visibility: Visibility,
    private readonly problems: Problems,
    private readonly settings: Settings,
    private readonly stateless: boolean,
  ) {
    this.queues = new StateMap(
      (recipient) => new MessageQueue(settings.limits, visibility, !!(recipient as Session).admission.deaf),
    );
    send.skipped.add((peer) => this.queues.get(peer.session)?.holdsTooMuch && this.overflow(peer.session));
    send.selected.add((frame) => this.carryTargets(frame));
    send.writer.sections.add((writer, frame) => this.write(writer, frame));
    peers.opened.add((session, previous) => {
      const waiting = previous ? this.queues.of(previous).take() : [];
      for (const message of waiting) if (message.plain) this.queues.of(session).add(message);
    });
    if (stateless) peers.active.add((session) => this.hasNews(session) && this.hurry(session));
    peers.ending.add((session, { code }) => (code === "kicked" || code === "server-closed") && this.sendLast(session));
    peers.ended.add((session) => this.queues.get(session)?.take());
  }

  deliver(session: Session, message: QueuedMessage): void {
    if (!session.open) return;
    const queue = this.queues.of(session);
    queue.add(message);
    this.send.wake();
    if (queue.isUnread)
      session.end(new SyncError("queue-full", "Requests kept coming while their answers went unread"));
    else if (queue.isFull) this.overflow(session);
    else if (this.stateless) this.hurry(session);
  }

  /** The IDs of the objects that a peer's waiting messages are about. */
  urgentFor(recipient: Recipient): ReadonlySet<number> | undefined {
    return this.queues.get(recipient)?.urgent;
  }

  private overflow(session: Session): void {
    const { queuedBytes } = this.settings.limits;
    this.queues.of(session).take();
    this.peers.restart(
      session,
      new SyncError("queue-full", `Over ${queuedBytes} bytes of messages were waiting (limits.queuedBytes)`),
    );
  }

  private carryTargets(frame: Frame): void {
    const targets = this.queues.get(frame.recipient)?.targets;
    if (!targets?.size) return;
    for (const target of targets.keys()) {
      targets.set(target, frame.baseline.knows(target));
      this.send.carry(frame, target);
    }
  }

  private write(writer: BitWriter, { recipient, baseline, passing }: Frame): void {
    const queue = this.queues.get(recipient);
    if (!queue || queue.messages.length + queue.urgent.size === 0) return;
    const has = (target: ServerObject): boolean =>
      queue.targets.get(target) || baseline.knows(target) || !!passing?.has(target);
    queue.write(writer, recipient.meter.traffic, has);
  }

  /** Sends what waits for a peer that is being closed. There is no state to go with it. */
  private sendLast(session: Session): void {
    const { channel, meter } = session;
    const queue = this.queues.get(session);
    if (!queue?.messages.length || !channel.line) return;
    const writer = new BitWriter();
    channel.begin(writer, this.baselines.get(session)?.sentTick ?? 0);
    queue.write(writer, meter.traffic, () => false);
    channel.send(writer, 0);
  }

  private hasNews(session: Session): boolean {
    return !this.baselines.get(session)?.ready || !!this.queues.get(session)?.messages.length;
  }

  private hurry(session: Session): void {
    this.due.add(session);
    if (this.flushQueued) return;
    this.flushQueued = true;
    soon(() => {
      this.flushQueued = false;
      this.problems.deferringCallbacks(() => {
        for (const due of this.due) {
          this.due.delete(due);
          if (due.open) this.send.runFor(due, this.settings.clock.now());
        }
      });
    });
  }
}
