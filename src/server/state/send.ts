import type { SomePeer } from "../../schema/synchronisable.js";
import type { Limits } from "../../transport/limits.js";
import { Hook } from "../../util/hook.js";
import type { Baseline, Baselines, Recipient } from "./baseline.js";
import type { Capturer } from "./capture.js";
import { CatchUpPacer } from "./catch-up.js";
import { Frame } from "./frame.js";
import { FrameWriter } from "./frame-writer.js";
import type { WorldObjects } from "./objects.js";
import { PrivateFields } from "./private-fields.js";
import type { Roster } from "./roster.js";
import { Selection, type Selector } from "./selection.js";
import type { ServerObject } from "./server-object.js";
import { SharedRosters } from "./shared-rosters.js";

/** After so many sends that had nothing to say, the next ones first look whether there is anything. */
const EMPTY_SENDS = 4;

/**
 * One send, in three phases that run one way: select what each peer may see, capture what has changed, and write each
 * peer the frame that brings it to the present.
 */
export class Send {
  /** Select: once before all peers, then for each frame before its objects are chosen, and after. */
  readonly selecting = new Hook();
  readonly opening = new Hook<[Frame]>();
  readonly selected = new Hook<[Frame, Selection]>();
  /** A peer gets no frame in this send. */
  readonly skipped = new Hook<[SomePeer]>();
  /** Capture: with the objects that were touched since the last send. */
  readonly captured = new Hook<[touched: ServerObject[]]>();
  /** Write. */
  readonly writer: FrameWriter;
  private readonly selection: Selection;
  private readonly anyReckons: boolean;
  private readonly shared = new SharedRosters();
  private readonly privateFields: PrivateFields;
  private emptySends = 0;
  readonly pacer: CatchUpPacer;
  /** By common roster of this send: the despawned objects that leave it, and that not every peer saw to the last. */
  private readonly secrets = new Map<Roster, ServerObject[]>();
  /** Those of the peers that this send skips. */
  private waiting: Baseline[] = [];

  constructor(
    objects: WorldObjects,
    private readonly capturer: Capturer,
    private readonly selector: Selector,
    private readonly peers: ReadonlySet<SomePeer>,
    private readonly baselines: Baselines,
    limits: Limits,
  ) {
    this.anyReckons = capturer.tables.some(({ schema }) => schema.reckons);
    this.pacer = new CatchUpPacer(capturer.log, selector, limits.catchUpObjects);
    this.selection = new Selection(capturer.log);
    this.privateFields = new PrivateFields(capturer, selector, peers, baselines);
    this.writer = new FrameWriter(capturer.log, selector, this.privateFields);
    objects.ownerChanging.add((object) => this.privateFields.tellViewers(object));
    objects.ownerChanged.add((object) => object.schema.restricted.length > 0 && capturer.reveal(object));
  }

  /** Call it when a peer may have to be told something that no object's change would show. */
  wake(): void {
    this.emptySends = 0;
  }

  /** Has these peers' next frames look at which of an object's fields they see. */
  review(object: ServerObject, peers: Iterable<SomePeer>): void {
    this.privateFields.tell(object, peers);
  }

  /** Whether this send can be left out, as nothing has happened. That spares a quiet room all but the comparing. */
  passes(): boolean {
    return this.emptySends >= EMPTY_SENDS && this.capturer.passes();
  }

  run(tick: number, now: number): void {
    const { sent } = this.writer;
    this.emptySends++;
    const frames = this.select(now);
    const touched = this.capturer.run(tick);
    for (let i = 0; i < touched.length; i++) this.privateFields.tellViewers(touched[i]);
    this.captured.emit(touched);
    const { previousTick } = this.capturer.log;
    const inStep = frames.filter(
      ({ ranked, baseline }) => !ranked && !baseline.partial && baseline.sentTick === previousTick && baseline.ready,
    );
    this.writer.writeAll(frames, now);
    this.selector.finish();
    for (let i = 0; i < inStep.length; i++) this.shared.offer(inStep[i].baseline);
    this.noteWhatPeersHave(frames);
    const isSteady =
      this.selector.isSteady && !this.anyReckons && this.capturer.log.history.isEmpty && this.waiting.length === 0;
    const isEmpty = sent === this.writer.sent && touched.length === 0 && this.capturer.log.latest < tick;
    if (!isSteady || !isEmpty || frames.some(({ ranked, baseline }) => ranked || baseline.guarded.size > 0))
      this.wake();
  }

  /** In a world without classes, sends what is waiting between ticks. */
  runFor(recipient: Recipient, now: number): void {
    if (!recipient.channel.congested(now)) this.writer.write(new Frame(recipient, this.baselines.of(recipient)), now);
  }

  /** Has a frame carry a despawned object that its peer could see, unless that is leaving with its last values anyway. */
  carry(frame: Frame, object: ServerObject): void {
    const { selector } = this;
    const { common, personal, tracked } = frame.baseline;
    const { alive, index, parent } = object;
    if (alive || personal.has(index) || tracked?.has(index) || (common.has(index) && selector.sawLast(object))) return;
    if (!selector.sawLast(object, frame.recipient.peer)) return;
    frame.passing ??= new Set();
    frame.passing.add(object);
    if (parent && !frame.baseline.knows(parent)) this.carry(frame, parent);
  }

  /** Lets go of all that a peer was sent. */
  forget(recipient: Recipient): void {
    const baseline = this.baselines.get(recipient);
    if (!baseline) return;
    this.shared.release(baseline.common);
    baseline.personal.dispose();
    baseline.tracked?.dispose();
    // Objects name their owners, so one kept peer would keep all that it met, and so on back.
    this.baselines.delete(recipient);
  }

  private select(now: number): Frame[] {
    this.selector.prepare();
    this.capturer.log.sweep();
    this.selecting.emit();
    const frames = this.openFrames(now);
    this.shared.regroup(frames, this.waiting);
    const reveals = this.capturer.hasSleepers || this.anyReckons;
    for (let i = 0; i < frames.length; i++) this.selectFor(frames[i], reveals);
    if (this.secrets.size > 0) this.secrets.clear();
    return frames;
  }

  private openFrames(now: number): Frame[] {
    const frames: Frame[] = [];
    let behind: Frame[] | undefined;
    if (this.waiting.length > 0) this.waiting = [];
    for (const { session } of this.peers) {
      if (session.channel.congested(now)) {
        this.skip(session);
        continue;
      }
      const frame = new Frame(session, this.baselines.of(session));
      const { sentTick } = frame.baseline;
      this.opening.emit(frame);
      frames.push(frame);
      if (sentTick > 0 && sentTick === this.capturer.log.tick) continue;
      behind ??= [];
      behind.push(frame);
    }
    if (!behind) return frames;
    const deferred = this.pacer.deferred(behind);
    for (const { recipient } of deferred) this.skip(recipient);
    return frames.filter((frame) => !deferred.has(frame));
  }

  private skip(recipient: Recipient): void {
    recipient.meter.traffic.skippedFrames++;
    this.waiting.push(this.baselines.of(recipient));
    this.skipped.emit(recipient.peer);
  }

  private selectFor(frame: Frame, reveals: boolean): void {
    const { selection } = this;
    const { baseline } = frame;
    const { common, personal } = baseline;
    const isFirst = this.selectCommon(common);
    if (this.secrets.size > 0) for (const object of this.secrets.get(common) ?? []) this.carry(frame, object);
    selection.begin(personal, frame.ranked);
    this.selector.select(frame.recipient.peer, selection);
    selection.end();
    this.selector.track(frame.recipient.peer, baseline, selection);
    this.selected.emit(frame, selection);
    this.privateFields.select(frame);
    if (reveals && (isFirst || common.sharers === 1)) this.reveal(common);
    if (reveals) this.reveal(personal);
    if (reveals && baseline.tracked) this.reveal(baseline.tracked);
  }

  /** Brings a common roster's `entering` and `leaving` up to date, and returns whether that was news. */
  private selectCommon(roster: Roster): boolean {
    const { selector } = this;
    const { common, serials, removals } = selector;
    const { offered, indexes, count } = roster;
    let first = common.count;
    while (first > 0 && serials[common.items[first - 1]] > offered) first--;
    if (first === common.count && roster.removals === removals) return false;
    for (let i = first; i < common.count; i++) roster.entering.push(common.items[i]);
    if (first < common.count) roster.offered = serials[common.items[common.count - 1]];
    if (roster.removals === removals) return true;
    roster.removals = removals;
    const secrets: ServerObject[] = [];
    for (let place = 0; place < count; place++) {
      // One that has left the list and come back goes to the end of the roster too.
      if (serials[indexes[place]] !== 0 && serials[indexes[place]] <= offered) continue;
      roster.leaving.push(place);
      const object = this.capturer.log.object(indexes[place]);
      if (!object.alive && !selector.sawLast(object)) secrets.push(object);
    }
    if (secrets.length > 0) this.secrets.set(roster, secrets);
    return true;
  }

  /** Tells the log and its history how far behind any peer is. */
  private noteWhatPeersHave(frames: Frame[]): void {
    const { log, turn } = this.capturer;
    const { history } = log;
    const behind = [...this.waiting];
    for (let i = 0; i < frames.length; i++) if (frames[i].ranked) behind.push(frames[i].baseline);
    log.oldestTick = log.tick;
    for (const { partial, sentTick } of behind)
      if (sentTick > 0) log.oldestTick = partial ? 0 : Math.min(log.oldestTick, sentTick);
    if (history.isEmpty || (!history.hasFresh && turn !== 0)) return;
    for (const { partial, rosters, guarded, due, privateStates, sentTick } of behind) {
      if (!partial) continue;
      for (const roster of rosters) {
        for (let place = 0; roster.held > 0 && place < roster.count; place++) {
          const index = roster.indexes[place];
          if (history.mayHave(index)) history.need(log.object(index), roster.sinceAt(place));
        }
      }
      for (const object of [...guarded, ...due])
        if (history.mayHave(object.index)) history.need(object, privateStates.get(object)?.heldSince ?? sentTick);
    }
    const ticks = new Set(this.waiting.map(({ sentTick }) => sentTick));
    ticks.delete(0);
    history.sweep([...ticks], turn === 0);
  }

  private reveal({ entering }: Roster): void {
    for (let i = 0; i < entering.count; i++) this.capturer.reveal(this.capturer.log.object(entering.items[i]));
  }
}
