import { defineField } from "../../codec/apply.js";
import { type Ref, targetOf } from "../../codec/snapshot.js";
import { layoutOf, wrapAngle } from "../../motion/layout.js";
import { anchorOf, extrapolate, velocitySlot } from "../../motion/reckoning.js";
import { StandIn } from "../../motion/stand-in.js";
import { Timeline } from "../../motion/timeline.js";
import { MAX_NESTING } from "../../protocol/record.js";
import { toClient } from "../../schema/direction.js";
import type { Members } from "../../schema/field.js";
import type { Synchronisable } from "../../schema/synchronisable.js";
import type { Settings } from "../options.js";
import type { Peer } from "../peer.js";
import type { ChangeLog } from "../state/change-log.js";
import type { WorldObjects } from "../state/objects.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import type { WorldTime } from "../time.js";
import type { Sights } from "./sights.js";

/** The world as one peer's screen had it. */
export interface PastView {
  /** Seconds, on the scale of `world.time`. */
  readonly time: number;
  /** An object's synchronised fields at that time. The result is reused by the next call for the same object. */
  display<T extends Synchronisable>(instance: T): Readonly<T>;
  /** The parent that goes with `display`. It may have been despawned since. */
  parentOf(instance: Synchronisable): Synchronisable | null;
}

/** In ticks: what was displayed, the frame that reckoned fields were carried on from, and how far. */
interface Moments {
  tick: number;
  frameTick: number;
  presentTick: number;
}

interface History {
  object: ServerObject;
  timeline: Timeline;
  standIn: StandIn | null;
}

/** Keeps what was sent in the last `rewindMs`, in the same timelines that clients display from. */
export class Rewind {
  /** By object index. */
  private readonly histories: (History | undefined)[] = [];
  private readonly ticks: number;

  constructor(
    private readonly objects: WorldObjects,
    private readonly log: ChangeLog,
    send: Send,
    private readonly sights: Sights,
    private readonly time: WorldTime,
    private readonly settings: Settings,
    private readonly isPredictedBy: (peer: Peer, object: ServerObject) => boolean,
  ) {
    this.ticks = (settings.rewindMs * settings.tickRate) / 1000;
    send.captured.add((touched) => {
      this.record(touched);
      // A timeline has to know of each send that left its object at rest.
      send.wake();
    });
  }

  private record(touched: ServerObject[]): void {
    const { objects, stamps, previousTick } = this.log;
    for (let index = 0; index < objects.length; index++) {
      const object = objects[index];
      if (!object?.alive) this.histories[index] = undefined;
      else if (stamps[index] > previousTick) this.recordObject(object);
    }
    for (const object of touched) if (object.alive && stamps[object.index] <= previousTick) this.recordObject(object);
  }

  seenBy(peer: Peer): PastView {
    const { settings } = this;
    const { tickNumber } = this.time;
    const { displayTick, presentTick, seenTick, appliedAt } = this.sights.of(peer.session);
    const elapsed = tickNumber - appliedAt;
    const clamp = (tick: number): number => Math.min(Math.max(tick + elapsed, tickNumber - this.ticks), tickNumber);
    // A screen that had run out of frames held the last one. What it has had since is not known.
    const tick = clamp(elapsed > 0 ? displayTick : Math.min(displayTick, seenTick));
    const moments = { tick, frameTick: clamp(seenTick), presentTick: clamp(presentTick) };
    return {
      time: tick / settings.tickRate,
      display: <T extends Synchronisable>(instance: T) => this.display(peer, instance, moments) as T,
      parentOf: (instance) => this.parentOf(peer, instance, moments),
    };
  }

  private recordObject(object: ServerObject): void {
    const { tick, previousTick } = this.log;
    let history = this.histories[object.index];
    if (history?.object !== object) {
      history = { object, timeline: new Timeline(layoutOf(object.schema)), standIn: null };
      this.histories[object.index] = history;
    }
    history.timeline.trim(tick - this.ticks);
    history.timeline.record(
      object.table,
      object.row,
      tick,
      previousTick,
      object.teleportedAt > previousTick,
      object.parent?.ref,
    );
    if (object.frozen) history.timeline.halt();
  }

  /** A peer sees what it predicts as it is, and what was never sent has no past. */
  private historyOf(peer: Peer, object: ServerObject): History | undefined {
    const history = this.histories[object.index];
    return history?.object === object && !this.isPredictedBy(peer, object) ? history : undefined;
  }

  /** Parents from different moments could make a cycle. Those of the last frame cannot. */
  private tickFor(peer: Peer, history: History, moments: Moments): number {
    let above: History | undefined = history;
    for (let depth = 0; above; depth++) {
      if (depth > MAX_NESTING) return moments.frameTick;
      const parent = above.timeline.parentAt(this.ownTick(peer, above, moments)) as Ref | undefined;
      above = parent && this.histories[this.objects.get(parent.id)?.index ?? -1];
    }
    return this.ownTick(peer, history, moments);
  }

  /** Where some of an object is displayed as it is now, so is a change of its parent. */
  private ownTick(peer: Peer, { object, timeline }: History, { tick, frameTick }: Moments): number {
    const { reckons, writable } = object.schema;
    const writes =
      object.takesWrites &&
      object.isOwnedBy(peer) &&
      writable.some(({ direction, smooth }) => smooth || direction & toClient);
    return reckons || writes ? Math.max(tick, timeline.lastMoveBy(frameTick)) : tick;
  }

  private parentOf(peer: Peer, instance: object, moments: Moments): Synchronisable | null {
    const object = this.objects.objectOrDespawned(instance);
    const history = this.historyOf(peer, object);
    const parent = history
      ? (history.timeline.parentAt(this.tickFor(peer, history, moments)) as Ref | undefined)
      : object.parent?.ref;
    return (parent?.target as Synchronisable | undefined) ?? null;
  }

  private display(peer: Peer, instance: object, moments: Moments): object {
    const object = this.objects.objectOrDespawned(instance);
    const history = this.historyOf(peer, object);
    if (!history) return instance;
    const { frameTick, presentTick } = moments;
    const tick = this.tickFor(peer, history, moments);
    const { timeline } = history;
    const { layout } = timeline;
    history.standIn ??= new StandIn(layout, instance, targetOf);
    const { standIn } = history;
    const { numbers } = standIn;
    if (layout.reckoned.length > 0) timeline.read({ tick: frameTick, until: Infinity }, numbers);
    const reckoned = layout.reckoned.map((slot) => {
      const field = layout.fieldOf(slot);
      const ticks = presentTick - anchorOf(numbers, 0, field);
      const value = extrapolate(numbers[slot], numbers[velocitySlot(field, slot)], ticks, this.settings.tickRate);
      return layout.isAngle[slot] ? wrapAngle(value) : value;
    });
    const others = timeline.read({ tick, until: Infinity }, numbers);
    layout.reckoned.forEach((slot, i) => {
      numbers[slot] = reckoned[i];
    });
    standIn.show(others, false);
    if (!object.takesWrites || !object.isOwnedBy(peer)) return standIn.instance;
    // What a peer writes is never late on its own screen.
    const own = Object.create(standIn.instance);
    for (const { name } of object.schema.writable) defineField(own, name, (instance as Members)[name]);
    return own;
  }
}
