import { Applier } from "../../codec/apply.js";
import { unlinked } from "../../codec/snapshot.js";
import { change } from "../../motion/layout.js";
import { RECKON_SECONDS } from "../../motion/reckoning.js";
import type { Velocities } from "../../protocol/motion.js";
import { readPath, writePath } from "../../schema/field.js";
import type { Engine } from "../engine.js";
import type { WrittenField } from "../ownership/overrides.js";
import type { Peer } from "../peer.js";
import type { ServerObject } from "../state/server-object.js";

interface Course {
  object: ServerObject;
  peer: Peer;
  /** The write that it starts from: its tick, its place among the field's writes, and its numbers. */
  tick: number;
  write: number;
  /** When the peer was given the field. A peer that is given it anew knows nothing of this course. */
  grantedAt: number | undefined;
  start: number[];
  velocities: number[];
}

function grantOf({ session }: Peer, object: ServerObject, { field }: WrittenField): number | undefined {
  return session.baseline.details.get(object)?.grants[field.index]?.tick;
}

/**
 * Carries on the fields with a `tolerance` that owners write, between their writes. Each tick's value is validated as if
 * the owner had written it, so a false velocity gains nothing.
 */
export class OwnerExtrapolation {
  private readonly courses = new Map<WrittenField, Course>();
  private readonly applier = new Applier(() => null);

  constructor(private readonly engine: Engine) {}

  /** It counts only straight after a write of that peer's which was taken as it was. */
  start(peer: Peer, { objectID, field, velocities }: Velocities): void {
    const { objects, tickNumber } = this.engine;
    const object = objects.population.byID.get(objectID);
    const writable = object?.overrides?.writables[field.index];
    if (!object || writable?.field !== field || writable !== peer.session.lastAccepted) return;
    const start = velocities.map(
      (_, i) => readPath(object.instance, object.schema.slots[field.firstSlot + i].path) as number,
    );
    const grantedAt = grantOf(peer, object, writable);
    this.courses.set(writable, {
      object,
      peer,
      tick: tickNumber,
      write: writable.writes,
      grantedAt,
      start,
      velocities,
    });
  }

  run(tick: number): void {
    if (this.courses.size === 0) return;
    for (const [writable, course] of this.courses)
      if (!this.advance(writable, course, tick)) this.courses.delete(writable);
  }

  /** Returns whether the course goes on. */
  private advance(writable: WrittenField, course: Course, tick: number): boolean {
    const { object, peer, start, velocities } = course;
    const { writes, capturer, settings } = this.engine;
    const { overrides, schema } = object;
    const { field } = writable;
    if (!object.alive || overrides?.writables[field.index] !== writable) return false;
    overrides.noticeChange(writable);
    if (writable.writes !== course.write) return false;
    if (grantOf(peer, object, writable) !== course.grantedAt) return false;
    const ticks = tick - course.tick;
    if (ticks > RECKON_SECONDS * settings.tickRate) return false;
    capturer.touch(object);
    if (ticks > 0) {
      const holder = { [field.name]: this.applier.copy(unlinked(writable.value)) };
      start.forEach((value, i) => {
        const { path, codec } = schema.slots[field.firstSlot + i];
        const next = value + velocities[i] * ticks;
        // Running into the end of a range is no fault of the game's, so it is not left to be reported.
        const { min = -Infinity, max = Infinity, scale = 1, wrap = 0 } = codec.steps ?? {};
        writePath(holder, path, wrap ? next : Math.min(Math.max(next, min / scale), max / scale));
      });
      const stored = writes.store(object, field, holder[field.name], peer, writable.value);
      writable.value = overrides.read(writable);
      // Nobody may be left with a value that the server has stopped following.
      if (!stored || object.ownedBy !== peer) overrides.answer(writable, stored ? peer : null);
      if (!stored) return false;
    }
    velocities.forEach((velocity, i) => {
      const slot = field.firstSlot + i;
      const { path, codec } = schema.slots[slot];
      const off = change(start[i] + velocity * ticks, readPath(object.instance, path) as number, !!codec.steps?.wrap);
      // A number that `validate` holds back, as a wall does, is not moving as its owner said.
      if (Math.abs(off) <= (field.tolerance ?? 0)) object.table.reckoner?.state(object.row, slot, velocity);
    });
    return true;
  }
}
