import { Applier } from "../../codec/apply.js";
import { unlinked } from "../../codec/snapshot.js";
import { change } from "../../motion/layout.js";
import { RECKON_SECONDS } from "../../motion/reckoning.js";
import { readVelocities, type Velocities } from "../../protocol/motion.js";
import { Section } from "../../protocol/sections.js";
import { readPath, writePath } from "../../schema/field.js";
import type { Registry } from "../../schema/registry.js";
import type { FieldStore } from "../ownership/field-store.js";
import type { Grants } from "../ownership/grants.js";
import type { WrittenField } from "../ownership/overrides.js";
import type { Writes } from "../ownership/writes.js";
import type { WrittenObjects } from "../ownership/written-objects.js";
import type { Peer } from "../peer.js";
import type { FrameReader } from "../peers/frame-reader.js";
import type { Session } from "../peers/session.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import type { WorldTime } from "../time.js";
import type { Reckoning } from "./reckoning.js";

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

/**
 * Carries on the fields with a `tolerance` that owners write, between their writes. Each tick's value is validated as if
 * the owner had written it, so a false velocity gains nothing.
 */
export class OwnerExtrapolation {
  private readonly courses = new Map<WrittenField, Course>();
  private readonly applier = new Applier(() => null);
  /** The field of each session's last write, if that was stored as it was. */
  private readonly lastAccepted = new WeakMap<Session, WrittenField>();

  constructor(
    registry: Registry,
    frames: FrameReader,
    private readonly objects: WorldObjects,
    private readonly capturer: Capturer,
    private readonly written: WrittenObjects,
    private readonly grants: Grants,
    private readonly store: FieldStore,
    writes: Writes,
    private readonly reckoning: Reckoning,
    private readonly time: WorldTime,
    private readonly tickRate: number,
  ) {
    frames.register(Section.velocities, (reader, session) => {
      const velocities = readVelocities(reader, registry);
      return () => this.start(session, velocities);
    });
    if (!registry.schemas.some(({ writable }) => writable.some((field) => field.tolerance))) return;
    writes.received.add((session) => this.lastAccepted.delete(session));
    writes.accepted.add((session, field) => this.lastAccepted.set(session, field));
  }

  /** It counts only straight after a write of that peer's which was taken as it was. */
  private start(session: Session, { objectID, field, velocities }: Velocities): void {
    const { peer } = session;
    const object = this.objects.get(objectID);
    const written = object && this.written.fieldOf(object, field);
    if (!object || written?.field !== field || written !== this.lastAccepted.get(session)) return;
    const start = velocities.map(
      (_, i) => readPath(object.instance, object.schema.slots[field.firstSlot + i].path) as number,
    );
    const grantedAt = this.grants.of(session, object, field)?.tick;
    this.courses.set(written, {
      object,
      peer,
      tick: this.time.tickNumber,
      write: written.writes,
      grantedAt,
      start,
      velocities,
    });
  }

  run(tick: number): void {
    if (this.courses.size === 0) return;
    for (const [written, course] of this.courses)
      if (!this.advance(written, course, tick)) this.courses.delete(written);
  }

  /** Returns whether the course goes on. */
  private advance(written: WrittenField, course: Course, tick: number): boolean {
    const { object, peer, start, velocities } = course;
    const { schema } = object;
    const overrides = this.written.overridesOf(object);
    const { field } = written;
    if (!object.alive || overrides?.fields[field.index] !== written) return false;
    overrides.noticeChange(written);
    if (written.writes !== course.write) return false;
    if (this.grants.of(peer.session, object, field)?.tick !== course.grantedAt) return false;
    const ticks = tick - course.tick;
    if (ticks > RECKON_SECONDS * this.tickRate) return false;
    this.capturer.touch(object);
    if (ticks > 0) {
      const holder = { [field.name]: this.applier.copy(unlinked(written.value)) };
      start.forEach((value, i) => {
        const { path, codec } = schema.slots[field.firstSlot + i];
        const next = value + velocities[i] * ticks;
        // Running into the end of a range is no fault of the game's, so it is not left to be reported.
        const { min = -Infinity, max = Infinity, scale = 1, wrap = 0 } = codec.steps ?? {};
        writePath(holder, path, wrap ? next : Math.min(Math.max(next, min / scale), max / scale));
      });
      const stored = this.store.put(object, field, holder[field.name], peer, written.value);
      written.value = overrides.read(written);
      // Nobody may be left with a value that the server has stopped following.
      if (!stored || object.ownedBy !== peer) overrides.answer(written, stored ? peer : null);
      if (!stored) return false;
    }
    velocities.forEach((velocity, i) => {
      const slot = field.firstSlot + i;
      const { path, codec } = schema.slots[slot];
      const off = change(start[i] + velocity * ticks, readPath(object.instance, path) as number, !!codec.steps?.wrap);
      // A number that `validate` holds back, as a wall does, is not moving as its owner said.
      if (Math.abs(off) <= (field.tolerance ?? 0)) this.reckoning.senderOf(object)?.state(object.row, slot, velocity);
    });
    return true;
  }
}
