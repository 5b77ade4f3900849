import { BitWriter } from "../../codec/bit-writer.js";
import { Section } from "../../protocol/handshake.js";
import { Priorities } from "../budget/priorities.js";
import type { MessageSender } from "../messages/sender.js";
import type { Settings } from "../options.js";
import type { Peer } from "../peer.js";
import type { Session } from "../peers/session.js";
import type { Visibility } from "../visibility/visibility.js";
import type { Baseline } from "./baseline.js";
import type { Capturer } from "./capture.js";
import type { Objects } from "./objects.js";
import { DetailsWriter } from "./private-fields.js";
import { type Roster, writeArrival } from "./roster.js";
import type { ServerObject } from "./server-object.js";

const NOBODY = new Set<ServerObject>();
const NO_VISITORS: ServerObject[] = [];

/** Neighbours see the same objects, so serving them in turn finds those in the processor's cache. */
function byPlace(peers: Peer[]): Peer[] {
  // Sorting plain numbers, each a place and then a position in `peers`, needs no comparing function.
  const order = new Float64Array(peers.length);
  for (let i = 0; i < peers.length; i++) order[i] = (peers[i].session.baseline.place >>> 0) * peers.length + i;
  return Array.from(order.sort(), (key) => peers[key % peers.length]);
}

/** One send: gives each peer that can take it the frame that brings it to the present. */
export class FrameWriter {
  private readonly writer = new BitWriter();
  private readonly details: DetailsWriter;
  private readonly scheduler: Priorities;
  /** The common roster of all peers that are in step, how many they are, and its section for this send. */
  private shared: Roster | null = null;
  private sharers = 0;
  private readonly sharedWriter = new BitWriter();
  private sharedSection: Uint8Array | null = null;

  constructor(
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly objects: Objects,
    private readonly mail: MessageSender,
    settings: Settings,
  ) {
    this.scheduler = new Priorities(capturer, visibility, settings);
    this.details = new DetailsWriter(capturer, visibility);
  }

  /** `touched` is what the capture of this send returned. */
  send(tick: number, now: number, touched: ServerObject[]): void {
    const { visibility, capturer } = this;
    for (const object of touched) {
      visibility.tellOwners(object);
      this.objects.checkMode(object);
    }
    visibility.beginSend(touched);
    capturer.log.sweep();
    this.mail.distribute();
    const receivers: Peer[] = [];
    for (const peer of visibility.peers) {
      const { channel, baseline, meter } = peer.session;
      const skipped = channel.congested(now);
      if (skipped) meter.traffic.skippedFrames++;
      else receivers.push(peer);
      const onItsOwn = skipped || peer.bytesPerSecond < Infinity;
      if (onItsOwn && baseline.common === this.shared) this.setCommon(baseline, baseline.common.clone());
    }
    this.writeShared();
    for (const peer of visibility.views ? byPlace(receivers) : receivers) this.sendFrame(peer, tick, now);
  }

  /** Lets go of all that a peer was sent. */
  forget({ baseline, mailbag }: Session): void {
    mailbag.take();
    this.leaveCommon(baseline);
    baseline.personal.dispose();
    baseline.clear();
  }

  /** In a world without classes, sends what is waiting between ticks. */
  sendNow(peer: Peer, now: number): void {
    if (!peer.session.channel.congested(now)) this.sendFrame(peer, this.capturer.log.tick, now);
  }

  /** Sends the messages and answers that wait for a peer which is being closed. There is no state to go with them. */
  sendLastWords({ channel, mailbag, baseline, meter }: Session): void {
    if (mailbag.letters.length === 0 || !channel.line) return;
    const writer = new BitWriter();
    channel.begin(writer, baseline.sentTick);
    mailbag.write(writer, meter.traffic, () => false);
    channel.send(writer, 0);
  }

  private writeShared(): void {
    const { visibility, sharedWriter } = this;
    const { meter } = this.capturer.log;
    if (meter) meter.recipients = this.sharers;
    this.shared?.write(sharedWriter.reset(), visibility.common, visibility.commonVersion, 0);
    this.sharedSection = this.shared && sharedWriter.length > 0 ? sharedWriter.peek() : null;
    if (meter) meter.recipients = 1;
  }

  private sendFrame(peer: Peer, tick: number, now: number): void {
    const { writer, visibility } = this;
    const { channel, baseline, mailbag, meter } = peer.session;
    channel.begin(writer, tick);
    const headerLength = writer.length;
    if (baseline.adoptions.length > 0) this.writeAdoptions(baseline);
    const { common, commonVersion } = visibility;
    const personal = visibility.personalFor(peer);
    const sharing = baseline.common === this.shared;
    const hold = sharing ? 0 : this.scheduler.plan(peer.session, common, personal);
    if (!sharing) baseline.common.write(writer, common, commonVersion, hold);
    else if (this.sharedSection) writer.bytes(this.sharedSection);
    baseline.personal.write(writer, personal, -1, hold);
    if (baseline.processed !== baseline.processedTold) {
      writer.bits(Section.processed, 8);
      writer.uint(baseline.processed - baseline.processedTold);
      writer.align();
      baseline.processedTold = baseline.processed;
    }
    if (baseline.stepped.size > 0) this.writeStepped(baseline);
    const leaving = mailbag.hasCalls ? baseline.leaving() : NOBODY;
    this.details.write(writer, peer, mailbag.hasCalls ? this.writeVisitors(peer, leaving) : NO_VISITORS, hold);
    if (!baseline.ready && (hold === 0 || !this.scheduler.firstStatePending)) {
      writer.bits(Section.ready, 8);
      baseline.ready = true;
    }
    if (mailbag.letters.length + mailbag.urgent.size > 0) {
      mailbag.write(writer, meter.traffic, (target) => baseline.knows(target) || leaving.has(target));
    }
    baseline.sentTick = tick;
    if (!sharing && hold === 0 && baseline.common.unsettled === 0 && baseline.common.ordered) this.share(baseline);
    if (writer.length > headerLength) channel.send(writer, now);
  }

  /** Tells a client which of its inputs the state of this frame includes. */
  private writeStepped({ stepped }: Baseline): void {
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
  private writeAdoptions(baseline: Baseline): void {
    const { writer } = this;
    baseline.adoptions.splice(0).forEach((number, i) => {
      if (i % 2 === 0) writer.bits(Section.adoption, 8);
      writer.uint(number);
      if (i % 2 === 1) writer.align();
    });
  }

  /** Writes the objects that came and went unseen, but were called. They join `leaving`, as they go in the same frame. */
  private writeVisitors(peer: Peer, leaving: Set<ServerObject>): ServerObject[] {
    const { writer } = this;
    const visitors: ServerObject[] = [];
    for (const { target } of peer.session.mailbag.letters) {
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
  private share(baseline: Baseline): void {
    // The shared roster may be unsettled itself, which only makes it send plainer records than this peer needs.
    if (this.shared) this.setCommon(baseline, this.shared);
    else this.shared = baseline.common;
    this.sharers++;
  }

  private setCommon(baseline: Baseline, roster: Roster): void {
    this.leaveCommon(baseline);
    baseline.common = roster;
  }

  private leaveCommon({ common }: Baseline): void {
    if (common === this.shared) {
      if (--this.sharers > 0) return;
      this.shared = null;
    }
    common.dispose();
  }
}
