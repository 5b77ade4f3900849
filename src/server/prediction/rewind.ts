import { defineField } from "../../codec/apply.js";
import { targetOf } from "../../codec/snapshot.js";
import { layoutOf, wrapAngle } from "../../motion/layout.js";
import { anchorOf, extrapolate, velocitySlot } from "../../motion/reckoning.js";
import { Likeness } from "../../motion/stand-in.js";
import { Timeline } from "../../motion/timeline.js";
import type { Screen } from "../../protocol/motion.js";
import type { Members } from "../../schema/field.js";
import { bindingOf, notSpawned, type Synchronisable } from "../../schema/synchronisable.js";
import type { Engine } from "../engine.js";
import type { Peer } from "../peer.js";
import { Entry } from "../state/server-object.js";

/** What a client said of its screen, the last frame that it had then, and the tick in which the server took that in. */
export interface Sight extends Screen {
  seenTick: number;
  appliedAt: number;
}

/** The world as one peer's screen had it. */
export interface PastView {
  /** Seconds, on the scale of `world.time`. */
  readonly time: number;
  /** An object's synchronised fields at that time. The result is reused by the next call for the same object. */
  display<T extends Synchronisable>(object: T): Readonly<T>;
}

/** In ticks: what was displayed, the frame that reckoned fields were carried on from, and how far. */
interface Moments {
  tick: number;
  frameTick: number;
  presentTick: number;
}

interface History {
  entry: Entry;
  timeline: Timeline;
  likeness: Likeness | null;
}

/** Keeps what was sent in the last `rewindMs`, in the same timelines that clients display from. */
export class Rewind {
  /** By ledger index. */
  private readonly histories: (History | undefined)[] = [];
  private readonly ticks: number;

  constructor(
    private readonly engine: Engine,
    rewindMs: number,
  ) {
    this.ticks = (rewindMs * engine.settings.tickRate) / 1000;
  }

  /** Call it when a send has captured. */
  record(touched: Entry[]): void {
    const { entries, stamps, previousTick } = this.engine.capturer.ledger;
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index];
      if (!entry?.alive) this.histories[index] = undefined;
      else if (stamps[index] > previousTick) this.recordEntry(entry);
    }
    for (const entry of touched) if (entry.alive && stamps[entry.index] <= previousTick) this.recordEntry(entry);
  }

  seenBy(peer: Peer): PastView {
    const { tickNumber, settings } = this.engine;
    const { displayTick, presentTick, seenTick, appliedAt } = peer.connection.sight;
    const elapsed = tickNumber - appliedAt;
    const clamp = (tick: number): number => Math.min(Math.max(tick + elapsed, tickNumber - this.ticks), tickNumber);
    // A screen that had run out of frames held the last one. What it has had since is not known.
    const tick = clamp(elapsed > 0 ? displayTick : Math.min(displayTick, seenTick));
    const moments = { tick, frameTick: clamp(seenTick), presentTick: clamp(presentTick) };
    return {
      time: tick / settings.tickRate,
      display: <T extends Synchronisable>(object: T) => this.display(peer, object, moments) as T,
    };
  }

  private recordEntry(entry: Entry): void {
    const { tick, previousTick } = this.engine.capturer.ledger;
    let history = this.histories[entry.index];
    if (history?.entry !== entry) {
      history = { entry, timeline: new Timeline(layoutOf(entry.schema)), likeness: null };
      this.histories[entry.index] = history;
    }
    history.timeline.trim(tick - this.ticks);
    history.timeline.record(entry.table, entry.row, tick, previousTick, entry.teleportedAt > previousTick);
    if (entry.frozen) history.timeline.halt();
  }

  private display(peer: Peer, object: object, { tick, frameTick, presentTick }: Moments): object {
    const entry = bindingOf(object);
    if (!(entry instanceof Entry) || entry.objects !== this.engine.objects) throw notSpawned(object);
    const history = this.histories[entry.index];
    // A peer sees what it predicts as it is, and what was never sent has no past.
    if (history?.entry !== entry || (entry.ownedBy === peer && entry.schema.step)) return object;
    const { timeline } = history;
    const { layout } = timeline;
    history.likeness ??= new Likeness(layout, object, targetOf);
    const { likeness } = history;
    const { numbers } = likeness;
    if (layout.reckoned.length > 0) timeline.read({ tick: frameTick, until: Infinity }, numbers);
    const reckoned = layout.reckoned.map((slot) => {
      const field = layout.fieldOf(slot);
      const ticks = presentTick - anchorOf(numbers, 0, field);
      const value = extrapolate(
        numbers[slot],
        numbers[velocitySlot(field, slot)],
        ticks,
        this.engine.settings.tickRate,
      );
      return layout.isAngle[slot] ? wrapAngle(value) : value;
    });
    const others = timeline.read({ tick, until: Infinity }, numbers);
    layout.reckoned.forEach((slot, i) => {
      numbers[slot] = reckoned[i];
    });
    likeness.show(others, false);
    if (!entry.authority || !entry.isOwnedBy(peer)) return likeness.object;
    // What a peer writes is never late on its own screen.
    const own = Object.create(likeness.object);
    for (const { name } of entry.schema.writable) defineField(own, name, (object as Members)[name]);
    return own;
  }
}
