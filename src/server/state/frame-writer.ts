import { BitWriter } from "../../codec/bit-writer.js";
import { Section } from "../../protocol/sections.js";
import type { SomePeer } from "../../schema/synchronisable.js";
import { Hook } from "../../util/hook.js";
import type { ChangeLog } from "./change-log.js";
import type { Frame } from "./frame.js";
import type { PrivateFields } from "./private-fields.js";
import { gatherBriefs, type Roster, type RosterRules, writeLastValues } from "./roster.js";
import type { Selector } from "./selection.js";
import type { SharedRoster } from "./shared-roster.js";

/** Writes frames from what has been selected and captured. It changes neither. */
export class FrameWriter {
  /** Before a frame is written: the moment to hold objects back. */
  readonly planning = new Hook<[Frame]>();
  /** Features write their sections here, after the state. */
  readonly sections = new Hook<[BitWriter, Frame]>();
  /** A roster is about to be written, for so many peers. */
  readonly measuring = new Hook<[Roster, recipients: number, RosterRules]>();
  private readonly writer = new BitWriter();
  private readonly sharedWriter = new BitWriter();
  private sharedSection: Uint8Array | null = null;
  private briefs: Int32Array = new Int32Array();
  private peer: SomePeer | undefined;
  private readonly commonRules: RosterRules = {
    holds: null,
    briefs: null,
    sawLast: (object) => this.selector.sawLast(object),
  };
  private readonly personalRules: RosterRules = {
    holds: null,
    briefs: null,
    sawLast: (object) => this.selector.sawLast(object, this.peer),
  };

  constructor(
    private readonly log: ChangeLog,
    private readonly selector: Selector,
    private readonly shared: SharedRoster,
    private readonly privateFields: PrivateFields,
  ) {}

  writeAll(frames: Frame[], now: number): void {
    const { log, shared, sharedWriter } = this;
    // Gathering takes a pass over all objects, which pays only if the peers have a good part of them between them.
    let personal = 0;
    for (let i = 0; i < frames.length; i++) personal += frames[i].baseline.personal.count;
    const gathers = 4 * personal > log.objects.length && log.latest === log.tick;
    if (gathers) this.briefs = gatherBriefs(log, this.briefs);
    this.personalRules.briefs = gathers ? this.briefs : null;
    this.commonRules.holds = null;
    if (shared.roster) this.writeRoster(sharedWriter.reset(), shared.roster, this.commonRules, shared.sharers);
    this.sharedSection = shared.roster && sharedWriter.length > 0 ? sharedWriter.peek() : null;
    for (let i = 0; i < frames.length; i++) this.write(frames[i], now);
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
    if (baseline.common !== this.shared.roster) this.writeRoster(writer, baseline.common, commonRules, 1);
    else if (this.sharedSection) writer.bytes(this.sharedSection);
    this.writeRoster(writer, baseline.personal, personalRules, 1);
    if (frame.passing)
      writeLastValues(
        writer,
        Array.from(frame.passing, (object) => [object, -1]),
      );
    this.privateFields.write(writer, frame);
    if (!baseline.ready && !frame.incomplete) {
      writer.bits(Section.ready, 8);
      baseline.ready = true;
    }
    this.sections.emit(writer, frame);
    if (frame.gone) for (const object of frame.gone) baseline.forget(object);
    baseline.sentTick = tick;
    if (!frame.ranked) this.shared.offer(baseline);
    this.peer = undefined;
    if (writer.length > headerLength) recipient.channel.send(writer, now);
  }

  private writeRoster(writer: BitWriter, roster: Roster, rules: RosterRules, recipients: number): void {
    this.measuring.emit(roster, recipients, rules);
    roster.write(writer, rules);
  }
}
