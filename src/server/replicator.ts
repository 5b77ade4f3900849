import { BitWriter } from "../codec/bit-writer.js";
import { Section } from "../protocol/packets.js";
import type { Capturer } from "./capturer.js";
import { DetailsWriter } from "./details.js";
import type { Knowledge } from "./knowledge.js";
import type { Objects } from "./objects.js";
import type { Peer } from "./peer.js";
import type { Roster } from "./roster.js";
import type { Visibility } from "./visibility.js";

/** One send: captures the world, and gives each peer that can take it the frame that brings it to the present. */
export class Replicator {
  private readonly writer = new BitWriter();
  private readonly details: DetailsWriter;
  /** The common roster of all peers that are in step, how many they are, and its section for this send. */
  private shared: Roster | null = null;
  private sharers = 0;
  private readonly sharedWriter = new BitWriter();
  private sharedSection: Uint8Array | null = null;

  constructor(
    private readonly capturer: Capturer,
    private readonly visibility: Visibility,
    private readonly objects: Objects,
  ) {
    this.details = new DetailsWriter(capturer, visibility);
  }

  send(tick: number, now: number): void {
    const { visibility, capturer } = this;
    for (const entry of capturer.run(tick)) {
      visibility.tellOwners(entry);
      this.objects.checkMode(entry);
    }
    visibility.beginSend();
    capturer.ledger.sweep();
    const receivers: Peer[] = [];
    for (const peer of visibility.peers) {
      const { channel, knowledge } = peer.connection;
      if (!channel.congested(now)) {
        receivers.push(peer);
        continue;
      }
      channel.traffic.skippedFrames++;
      if (knowledge.common === this.shared) this.setCommon(knowledge, knowledge.common.clone());
    }
    this.writeShared();
    for (const peer of receivers) this.sendFrame(peer, tick, now);
  }

  /** Lets go of all that a peer was sent. */
  forget(knowledge: Knowledge): void {
    this.leaveCommon(knowledge);
    knowledge.personal.dispose();
  }

  private writeShared(): void {
    const { visibility, sharedWriter } = this;
    this.shared?.write(sharedWriter.reset(), visibility.common, visibility.commonVersion);
    this.sharedSection = this.shared && sharedWriter.length > 0 ? sharedWriter.peek() : null;
  }

  private sendFrame(peer: Peer, tick: number, now: number): void {
    const { writer, visibility } = this;
    const { channel, knowledge } = peer.connection;
    channel.begin(writer, tick);
    const headerLength = writer.length;
    if (knowledge.common !== this.shared) knowledge.common.write(writer, visibility.common, visibility.commonVersion);
    else if (this.sharedSection) writer.bytes(this.sharedSection);
    knowledge.personal.write(writer, visibility.personalFor(peer));
    if (knowledge.processed !== knowledge.processedTold) {
      writer.bits(Section.processed, 8);
      writer.uint(knowledge.processed - knowledge.processedTold);
      writer.align();
      knowledge.processedTold = knowledge.processed;
    }
    this.details.write(writer, peer);
    if (!knowledge.ready) writer.bits(Section.ready, 8);
    knowledge.ready = true;
    knowledge.sentTick = tick;
    if (knowledge.common !== this.shared && knowledge.common.unsettled === 0) this.share(knowledge);
    if (writer.length > headerLength) channel.send(writer, now);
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
