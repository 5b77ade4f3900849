import type { SomePeer } from "../../schema/synchronisable.js";
import { Hook } from "../../util/hook.js";
import type { Baselines, Recipient } from "./baseline.js";
import type { Capturer } from "./capture.js";
import { Frame } from "./frame.js";
import { FrameWriter } from "./frame-writer.js";
import type { WorldObjects } from "./objects.js";
import { PrivateFields } from "./private-fields.js";
import type { Roster } from "./roster.js";
import { Selection, type Selector } from "./selection.js";
import type { ServerObject } from "./server-object.js";
import { SharedRoster } from "./shared-roster.js";

/**
 * One send, in three phases that run one way: select what each peer may see, capture what has changed, and write each
 * peer the frame that brings it to the present.
 */
export class Send {
  /** Select: once before all peers, then for each frame before its objects are chosen, and after. */
  readonly selecting = new Hook();
  readonly opening = new Hook<[Frame]>();
  readonly selected = new Hook<[Frame, Selection]>();
  /** Capture: with the objects that were touched since the last send. */
  readonly captured = new Hook<[touched: ServerObject[]]>();
  /** Write. */
  readonly writer: FrameWriter;
  private readonly selection: Selection;
  private readonly anyReckons: boolean;
  private readonly shared = new SharedRoster();
  private readonly privateFields: PrivateFields;
  /** Despawned objects that leave the shared roster, and that not every peer saw to the last. */
  private sharedSecrets: ServerObject[] = [];

  constructor(
    objects: WorldObjects,
    private readonly capturer: Capturer,
    private readonly selector: Selector,
    private readonly peers: ReadonlySet<SomePeer>,
    private readonly baselines: Baselines,
  ) {
    this.anyReckons = capturer.tables.some(({ schema }) => schema.reckons);
    this.selection = new Selection(capturer.log);
    this.privateFields = new PrivateFields(capturer, selector, peers, baselines);
    this.writer = new FrameWriter(capturer.log, selector, this.shared, this.privateFields);
    objects.ownerChanging.add((object) => this.privateFields.tellOwners(object));
    objects.ownerChanged.add((object) => object.schema.restricted.length > 0 && capturer.reveal(object));
  }

  run(tick: number, now: number): void {
    const frames = this.select(now);
    const touched = this.capturer.run(tick);
    for (let i = 0; i < touched.length; i++) this.privateFields.tellOwners(touched[i]);
    this.captured.emit(touched);
    this.writer.writeAll(frames, now);
  }

  /** In a world without classes, sends what is waiting between ticks. */
  runFor(recipient: Recipient, now: number): void {
    if (!recipient.channel.congested(now)) this.writer.write(new Frame(recipient, this.baselines.of(recipient)), now);
  }

  /** Has a frame carry a despawned object that its peer could see, unless that is leaving with its last values anyway. */
  carry(frame: Frame, object: ServerObject): void {
    const { selector } = this;
    const { common, personal } = frame.baseline;
    if (object.alive || personal.has(object.index) || (common.has(object.index) && selector.sawLast(object))) return;
    if (!selector.sawLast(object, frame.recipient.peer)) return;
    frame.passing ??= new Set();
    frame.passing.add(object);
  }

  /** Lets go of all that a peer was sent. */
  forget(recipient: Recipient): void {
    const baseline = this.baselines.get(recipient);
    if (!baseline) return;
    this.shared.release(baseline.common);
    baseline.personal.dispose();
    // Objects name their owners, so one kept peer would keep all that it met, and so on back.
    this.baselines.delete(recipient);
  }

  private select(now: number): Frame[] {
    const { shared } = this;
    this.selector.prepare();
    this.capturer.log.sweep();
    this.selecting.emit();
    const frames: Frame[] = [];
    for (const { session } of this.peers) {
      const baseline = this.baselines.of(session);
      const frame = session.channel.congested(now) ? null : new Frame(session, baseline);
      if (frame) {
        this.opening.emit(frame);
        frames.push(frame);
      } else {
        session.meter.traffic.skippedFrames++;
      }
      if (!frame || frame.ranked) shared.separate(baseline);
    }
    const reveals = this.capturer.hasSleepers || this.anyReckons;
    if (shared.roster) {
      this.sharedSecrets = this.selectCommon(shared.roster);
      if (reveals) this.reveal(shared.roster);
    }
    for (let i = 0; i < frames.length; i++) this.selectFor(frames[i], reveals);
    return frames;
  }

  private selectFor(frame: Frame, reveals: boolean): void {
    const { selection } = this;
    const { common, personal } = frame.baseline;
    const sharing = common === this.shared.roster;
    const secrets = sharing ? this.sharedSecrets : this.selectCommon(common);
    for (let i = 0; i < secrets.length; i++) this.carry(frame, secrets[i]);
    selection.begin(personal, frame.ranked);
    this.selector.select(frame.recipient.peer, selection);
    selection.end();
    this.selected.emit(frame, selection);
    this.privateFields.select(frame);
    if (reveals && !sharing) this.reveal(common);
    if (reveals) this.reveal(personal);
  }

  /** Returns the despawned objects that leave, and whose last values are not for everyone. */
  private selectCommon(roster: Roster): ServerObject[] {
    const { selection, selector } = this;
    if (roster.version === selector.commonVersion) return NONE;
    roster.version = selector.commonVersion;
    selection.begin(roster, false);
    const { items, count } = selector.common;
    for (let i = 0; i < count; i++) selection.add(items[i], 0);
    selection.end();
    const secrets: ServerObject[] = [];
    for (let i = 0; i < roster.leaving.count; i++) {
      const object = this.capturer.log.object(roster.indexes[roster.leaving.items[i]]);
      if (!object.alive && !selector.sawLast(object)) secrets.push(object);
    }
    return secrets;
  }

  private reveal({ entering }: Roster): void {
    for (let i = 0; i < entering.count; i++) this.capturer.reveal(this.capturer.log.object(entering.items[i]));
  }
}

const NONE: ServerObject[] = [];
