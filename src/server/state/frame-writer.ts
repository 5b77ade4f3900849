import { BitWriter } from "../../codec/bit-writer.js";
import { Section } from "../../protocol/sections.js";
import type { SomePeer } from "../../schema/synchronisable.js";
import { cutFrame, PART_BYTES, partsOf } from "../../transport/parts.js";
import { Hook } from "../../util/hook.js";
import type { ChangeLog } from "./change-log.js";
import type { Frame } from "./frame.js";
import type { PrivateFields } from "./private-fields.js";
import { gatherBriefs, type Roster, type RosterRules, writeLastValues } from "./roster.js";
import type { Selector } from "./selection.js";

/** Writes frames from what has been selected and captured. It changes neither. */
export class FrameWriter {
  /** Before a frame is written: the moment to hold objects back. */
  readonly planning = new Hook<[Frame]>();
  /** Features write their sections here: before the state, and after it. */
  readonly preamble = new Hook<[BitWriter, Frame]>();
  readonly sections = new Hook<[BitWriter, Frame]>();
  /** A roster is about to be written, for so many peers. */
  readonly measuring = new Hook<[Roster, recipients: number, RosterRules]>();
  /** Counts the frames that had anything in them. */
  sent = 0;
  private readonly writer = new BitWriter();
  private readonly sharedWriter = new BitWriter();
  /** The sections of this send that several peers get: as bytes, or if they are long, as parts. */
  private readonly sharedSections = new Map<Roster, Uint8Array | Uint8Array[]>();
  private briefs: Int32Array = new Int32Array();
  private peer: SomePeer | undefined;
  private readonly commonRules: RosterRules = {
    holds: null,
    briefs: null,
    latest: 0,
    sawLast: (object) => this.selector.sawLast(object),
  };
  private readonly personalRules: RosterRules = {
    holds: null,
    briefs: null,
    latest: 0,
    sawLast: (object) => this.selector.sawLast(object, this.peer),
  };
  private readonly trackedRules: RosterRules = { ...this.personalRules };

  constructor(
    private readonly log: ChangeLog,
    private readonly selector: Selector,
    private readonly privateFields: PrivateFields,
  ) {}

  writeAll(frames: Frame[], now: number): void {
    const { log, sharedSections } = this;
    // Gathering takes a pass over all objects, which pays only if the peers have a good part of them between them.
    let personal = 0;
    for (let i = 0; i < frames.length; i++) personal += frames[i].baseline.personal.count;
    const gathers = 4 * personal > log.objects.length && log.latest === log.tick;
    if (gathers) this.briefs = gatherBriefs(log, this.briefs);
    this.personalRules.briefs = gathers ? this.briefs : null;
    this.commonRules.latest = this.personalRules.latest = log.latest;
    this.trackedRules.latest = this.selector.latestTracked();
    for (let i = 0; i < frames.length; i++) this.write(frames[i], now);
    if (sharedSections.size > 0) sharedSections.clear();
  }

  write(frame: Frame, now: number): void {
    const { writer, commonRules, personalRules } = this;
    const { baseline, recipient } = frame;
    const { tick } = this.log;
    this.planning.emit(frame);
    this.peer = recipient.peer;
    commonRules.holds = personalRules.holds = frame.holds;
    recipient.channel.begin(writer, tick);
    const headerLength = writer.length;
    this.preamble.emit(writer, frame);
    const sharedAt = writer.length;
    const shared = baseline.common.sharers > 1 ? this.sharedSection(baseline.common) : undefined;
    if (!shared) this.writeRoster(writer, baseline.common, commonRules, 1);
    else if (!Array.isArray(shared)) writer.bytes(shared);
    this.writeRoster(writer, baseline.personal, personalRules, 1);
    if (baseline.tracked) {
      this.trackedRules.holds = frame.holds;
      this.writeRoster(writer, baseline.tracked, this.trackedRules, 1);
    }
    if (frame.passing)
      writeLastValues(
        writer,
        Array.from(frame.passing, (object) => [object, -1]),
      );
    this.privateFields.write(writer, frame);
    if (!baseline.ready) this.writeReadiness(frame);
    this.sections.emit(writer, frame);
    if (frame.gone) for (const object of frame.gone) baseline.forget(object);
    baseline.sentTick = tick;
    baseline.partial = frame.ranked;
    this.peer = undefined;
    if (Array.isArray(shared) || writer.length > headerLength) this.sent++;
    if (Array.isArray(shared)) this.sendParts(frame, sharedAt, shared, now);
    else if (writer.length > headerLength) recipient.channel.send(writer, now);
  }

  private sendParts({ recipient, baseline }: Frame, sharedAt: number, shared: Uint8Array[], now: number): void {
    const bytes = shared.reduce((sum, part) => sum + part.length, 0);
    const ofOthers = Math.floor(bytes - bytes / baseline.common.sharers);
    recipient.channel.sendParts(cutFrame(this.writer.peek(), sharedAt / 8, shared), now, ofOthers);
  }

  private sharedSection(roster: Roster): Uint8Array | Uint8Array[] {
    const { sharedWriter } = this;
    let section = this.sharedSections.get(roster);
    if (section) return section;
    this.writeRoster(sharedWriter.reset(), roster, this.commonRules, roster.sharers);
    section = sharedWriter.length > 8 * PART_BYTES ? partsOf(sharedWriter.peek()) : sharedWriter.finish();
    this.sharedSections.set(roster, section);
    return section;
  }

  private writeReadiness({ baseline, remaining }: Frame): void {
    const { writer } = this;
    if (remaining > 0 && remaining === baseline.remaining) return;
    baseline.remaining = remaining;
    baseline.ready = remaining === 0;
    writer.bits(baseline.ready ? Section.ready : Section.remaining, 8);
    if (!baseline.ready) writer.uint(remaining);
    writer.align();
  }

  private writeRoster(writer: BitWriter, roster: Roster, rules: RosterRules, recipients: number): void {
    this.measuring.emit(roster, recipients, rules);
    roster.write(writer, rules);
  }
}
