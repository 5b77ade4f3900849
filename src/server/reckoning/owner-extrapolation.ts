import { Applier } from "../../codec/apply.js";
import { unlinked } from "../../codec/snapshot.js";
import { change } from "../../motion/layout.js";
import { RECKON_SECONDS } from "../../motion/reckoning.js";
import type { Coast } from "../../protocol/motion.js";
import { readPath, writePath } from "../../schema/field.js";
import type { Engine } from "../engine.js";
import type { Writable } from "../ownership/overrides.js";
import type { Peer } from "../peer.js";
import type { Entry } from "../state/server-object.js";

interface Course {
  entry: Entry;
  peer: Peer;
  /** The write that it starts from: its tick, its place among the field's writes, and its numbers. */
  tick: number;
  write: number;
  /** When the peer was given the field. A peer that is given it anew knows nothing of this course. */
  grantedAt: number | undefined;
  start: number[];
  velocities: number[];
}

function grantOf({ connection }: Peer, entry: Entry, { field }: Writable): number | undefined {
  return connection.knowledge.details.get(entry)?.grants[field.index]?.tick;
}

/**
 * Carries on the fields with a `tolerance` that owners write, between their writes. Each tick's value is validated as if
 * the owner had written it, so a false velocity gains nothing.
 */
export class Coasting {
  private readonly courses = new Map<Writable, Course>();
  private readonly applier = new Applier(() => null);

  constructor(private readonly engine: Engine) {}

  /** It counts only straight after a write of that peer's which was taken as it was. */
  start(peer: Peer, { objectID, field, velocities }: Coast): void {
    const { objects, tickNumber } = this.engine;
    const entry = objects.population.byID.get(objectID);
    const writable = entry?.authority?.writables[field.index];
    if (!entry || writable?.field !== field || writable !== peer.connection.lastAccepted) return;
    const start = velocities.map(
      (_, i) => readPath(entry.object, entry.schema.slots[field.firstSlot + i].path) as number,
    );
    const grantedAt = grantOf(peer, entry, writable);
    this.courses.set(writable, { entry, peer, tick: tickNumber, write: writable.writes, grantedAt, start, velocities });
  }

  run(tick: number): void {
    if (this.courses.size === 0) return;
    for (const [writable, course] of this.courses)
      if (!this.advance(writable, course, tick)) this.courses.delete(writable);
  }

  /** Returns whether the course goes on. */
  private advance(writable: Writable, course: Course, tick: number): boolean {
    const { entry, peer, start, velocities } = course;
    const { writes, capturer, settings } = this.engine;
    const { authority, schema } = entry;
    const { field } = writable;
    if (!entry.alive || authority?.writables[field.index] !== writable) return false;
    authority.noticeChange(writable);
    if (writable.writes !== course.write) return false;
    if (grantOf(peer, entry, writable) !== course.grantedAt) return false;
    const ticks = tick - course.tick;
    if (ticks > RECKON_SECONDS * settings.tickRate) return false;
    capturer.touch(entry);
    if (ticks > 0) {
      const holder = { [field.name]: this.applier.copy(unlinked(writable.value)) };
      start.forEach((value, i) => {
        const { path, codec } = schema.slots[field.firstSlot + i];
        const next = value + velocities[i] * ticks;
        // Running into the end of a range is no fault of the game's, so it is not left to be reported.
        const { min = -Infinity, max = Infinity, scale = 1, wrap = 0 } = codec.steps ?? {};
        writePath(holder, path, wrap ? next : Math.min(Math.max(next, min / scale), max / scale));
      });
      const stored = writes.store(entry, field, holder[field.name], peer, writable.value);
      writable.value = authority.read(writable);
      // Nobody may be left with a value that the server has stopped following.
      if (!stored || entry.ownedBy !== peer) authority.answer(writable, stored ? peer : null);
      if (!stored) return false;
    }
    velocities.forEach((velocity, i) => {
      const slot = field.firstSlot + i;
      const { path, codec } = schema.slots[slot];
      const off = change(start[i] + velocity * ticks, readPath(entry.object, path) as number, !!codec.steps?.wrap);
      // A number that `validate` holds back, as a wall does, is not moving as its owner said.
      if (Math.abs(off) <= (field.tolerance ?? 0)) entry.table.reckoner?.state(entry.row, slot, velocity);
    });
    return true;
  }
}
