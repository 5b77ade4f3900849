import { BitWriter } from "../../codec/bit-writer.js";
import { Section } from "../../protocol/handshake.js";
import { Scheduler } from "../budget/priorities.js";
import type { Mail } from "../messages/sender.js";
import type { Settings } from "../options.js";
import type { Peer } from "../peer.js";
import type { Connection } from "../peers/session.js";
import type { Visibility } from "../visibility/visibility.js";
import type { Knowledge } from "./baseline.js";
import type { Capturer } from "./capture.js";
import type { Objects } from "./objects.js";
import { DetailsWriter } from "./private-fields.js";
import { type Roster, writeArrival } from "./roster.js";
import type { Entry } from "./server-object.js";

const NOBODY = new Set<Entry>();
const NO_VISITORS: Entry[] = [];

/** Neighbours see the same objects, so serving them in turn finds those in the processor's cache. */
function byPlace(peers: Peer[]): Peer[] {
  // Sorting plain numbers, each a place and then a position in `peers`, needs no comparing function.
  const order = new Float64Array(peers.length);
  for (let i = 0; i < peers.length; i++) order[i] = (peers[i].connection.knowledge.place >>> 0) * peers.length + i;
  return Array.from(order.sort(), (key) => peers[key % peers.length]);
}

/** One send: gives each peer that can take it the frame that brings it to the present. */
export class Replicator {
  private readonly writer = new BitWriter();
  private readonly details: DetailsWriter;
  private readonly scheduler: Scheduler;
  /** The common roster of all peers that are in step, how many they are, and its section for this send. */
  private shared: Roster | null = null;
  private sharers = 0;
  private readonly sharedWriter = new BitWriter();
  private sharedSection: Uint8Array | null = null;

  constructor(
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly objects: Objects,
    private readonly mail: Mail,
    settings: Settings,
  ) {
    this.scheduler = new Scheduler(capturer, visibility, settings);
    this.details = new DetailsWriter(capturer, visibility);
  }

  /** `touched` is what the capture of this send returned. */
  send(tick: number, now: number, touched: Entry[]): void {
    const { visibility, capturer } = this;
    for (const entry of touched) {
      visibility.tellOwners(entry);
      this.objects.checkMode(entry);
    }
    visibility.beginSend(touched);
    capturer.ledger.sweep();
    this.mail.distribute();
    const receivers: Peer[] = [];
    for (const peer of visibility.peers) {
      const { channel, knowledge, meter } = peer.connection;
      const skipped = channel.congested(now);
      if (skipped) meter.traffic.skippedFrames++;
      else receivers.push(peer);
      const onItsOwn = skipped || peer.bytesPerSecond < Infinity;
      if (onItsOwn && knowledge.common === this.shared) this.setCommon(knowledge, knowledge.common.clone());
    }
    this.writeShared();
    for (const peer of visibility.views ? byPlace(receivers) : receivers) this.sendFrame(peer, tick, now);
  }

  /** Lets go of all that a peer was sent. */
  forget({ knowledge, mailbag }: Connection): void {
    mailbag.take();
    this.leaveCommon(knowledge);
    knowledge.personal.dispose();
    knowledge.clear();
  }

  /** In a world without classes, sends what is waiting between ticks. */
  sendNow(peer: Peer, now: number): void {
    if (!peer.connection.channel.congested(now)) this.sendFrame(peer, this.capturer.ledger.tick, now);
  }

  /** Sends the messages and answers that wait for a peer which is being closed. There is no state to go with them. */
  sendLastWords({ channel, mailbag, knowledge, meter }: Connection): void {
    if (mailbag.letters.length === 0 || !channel.line) return;
    const writer = new BitWriter();
    channel.begin(writer, knowledge.sentTick);
    mailbag.write(writer, meter.traffic, () => false);
    channel.send(writer, 0);
  }

  private writeShared(): void {
    const { visibility, sharedWriter } = this;
    const { meter } = this.capturer.ledger;
    if (meter) meter.recipients = this.sharers;
    this.shared?.write(sharedWriter.reset(), visibility.common, visibility.commonVersion, 0);
    this.sharedSection = this.shared && sharedWriter.length > 0 ? sharedWriter.peek() : null;
    if (meter) meter.recipients = 1;
  }

  private sendFrame(peer: Peer, tick: number, now: number): void {
    const { writer, visibility } = this;
    const { channel, knowledge, mailbag, meter } = peer.connection;
    channel.begin(writer, tick);
    const headerLength = writer.length;
    if (knowledge.adoptions.length > 0) this.writeAdoptions(knowledge);
    const { common, commonVersion } = visibility;
    const personal = visibility.personalFor(peer);
    const sharing = knowledge.common === this.shared;
    const hold = sharing ? 0 : this.scheduler.plan(peer.connection, common, personal);
    if (!sharing) knowledge.common.write(writer, common, commonVersion, hold);
    else if (this.sharedSection) writer.bytes(this.sharedSection);
    knowledge.personal.write(writer, personal, -1, hold);
    if (knowledge.processed !== knowledge.processedTold) {
      writer.bits(Section.processed, 8);
      writer.uint(knowledge.processed - knowledge.processedTold);
      writer.align();
      knowledge.processedTold = knowledge.processed;
    }
    if (knowledge.stepped.size > 0) this.writeStepped(knowledge);
    const leaving = mailbag.hasCalls ? knowledge.leaving() : NOBODY;
    this.details.write(writer, peer, mailbag.hasCalls ? this.writeVisitors(peer, leaving) : NO_VISITORS, hold);
    if (!knowledge.ready && (hold === 0 || !this.scheduler.firstStatePending)) {
      writer.bits(Section.ready, 8);
      knowledge.ready = true;
    }
    if (mailbag.letters.length + mailbag.urgent.size > 0) {
      mailbag.write(writer, meter.traffic, (target) => knowledge.knows(target) || leaving.has(target));
    }
    knowledge.sentTick = tick;
    if (!sharing && hold === 0 && knowledge.common.unsettled === 0 && knowledge.common.ordered) this.share(knowledge);
    if (writer.length > headerLength) channel.send(writer, now);
  }

  /** Tells a client which of its inputs the state of this frame includes. */
  private writeStepped({ stepped }: Knowledge): void {
    const { writer } = this;
    for (const [objectID, serial] of stepped) {
      writer.bits(Section.stepped, 8);
      writer.uint(objectID);
      writer.uint(serial);
      writer.align();
    }
    stepped.clear();
  }

  /** Tells a client which of its own instances to use for the objects that it asked for. */
  private writeAdoptions(knowledge: Knowledge): void {
    const { writer } = this;
    knowledge.adoptions.splice(0).forEach((number, i) => {
      if (i % 2 === 0) writer.bits(Section.adoption, 8);
      writer.uint(number);
      if (i % 2 === 1) writer.align();
    });
  }

  /** Writes the objects that came and went unseen, but were called. They join `leaving`, as they go in the same frame. */
  private writeVisitors(peer: Peer, leaving: Set<Entry>): Entry[] {
    const { writer } = this;
    const visitors: Entry[] = [];
    for (const { target } of peer.connection.mailbag.letters) {
      if (!target || target.alive || leaving.has(target) || !this.visibility.sees(peer, target)) continue;
      if (visitors.length === 0) writer.bits(Section.visitors, 8);
      writeArrival(writer, target, visitors.at(-1)?.id ?? 0);
      visitors.push(target);
      leaving.add(target);
    }
    if (visitors.length === 0) return visitors;
    writer.flag(false);
    writer.align();
    return visitors;
  }

  /** Every roster that is settled lists the common objects in the same order, so one can stand for all. */
  private share(knowledge: Knowledge): void {
    // The shared roster may be unsettled itself, which only makes it send plainer records than this peer needs.
    if (this.shared) this.setCommon(knowledge, this.shared);
    else this.shared = knowledge.common;
    this.sharers++;
  }

  private setCommon(knowledge: Knowledge, roster: Roster): void {
    this.leaveCommon(knowledge);
    knowledge.common = roster;
  }

  private leaveCommon({ common }: Knowledge): void {
    if (common === this.shared) {
      if (--this.sharers > 0) return;
      this.shared = null;
    }
    common.dispose();
  }
}
