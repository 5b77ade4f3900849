import { change, layoutOf } from "../../motion/layout.js";
import { isTooFarOff } from "../../motion/reckoning.js";
import { writeVelocities } from "../../protocol/motion.js";
import { readPath } from "../../schema/field.js";
import type { Grant } from "../ownership/grant.js";
import type { OwnerWrites } from "../ownership/owner-writes.js";

/** Games move things when they draw, not when they tick, so a velocity is taken over a few ticks, and rest over two. */
const VELOCITY_TICKS = 3;
const REST_TICKS = 2;

interface Pace {
  /** The grant's `version` after the last write from here. Any other means that the server is not extrapolating. */
  version: number;
  tick: number;
  values: number[];
  velocities: number[];
  /** The numbers at the last few ticks, oldest first. */
  recent: { tick: number; values: number[] }[];
}

/** Writes an owner's fields with a `tolerance` only when the server's extrapolation of them is too far off. */
export class OwnerSender {
  private readonly paces = new WeakMap<Grant, Pace>();

  constructor(
    private readonly ownerWrites: OwnerWrites,
    private readonly tickRate: number,
  ) {}

  run(tick: number): void {
    const { paced } = this.ownerWrites;
    for (const grant of this.ownerWrites.grants) {
      if (!grant.field.tolerance || !grant.object.alive) continue;
      if (!paced.has(grant)) paced.set(grant, () => this.isExtrapolated(grant));
      try {
        this.look(grant, tick);
      } catch {
        // The usual collecting reports a field that cannot be read.
        paced.delete(grant);
      }
    }
  }

  /** Whether the server is carrying the field on, so that a write of the same value is news. */
  private isExtrapolated(grant: Grant): boolean {
    const pace = this.paces.get(grant);
    return pace?.version === grant.version && pace.velocities.some((velocity) => velocity !== 0);
  }

  private look(grant: Grant, tick: number): void {
    const { object, field } = grant;
    const { ownerWrites, tickRate } = this;
    const { isAngle } = layoutOf(object.schema);
    const slots = object.schema.slots.slice(field.firstSlot, field.firstSlot + field.valueSlots);
    const values = slots.map(({ path }) => readPath(object.instance, path) as number);
    const between = (from: number, i: number): number => change(from, values[i], isAngle[field.firstSlot + i] !== 0);
    const still = values.map(() => 0);
    let pace = this.paces.get(grant);
    if (pace?.version !== grant.version) {
      pace = { version: -1, tick, values, velocities: still, recent: [] };
      this.paces.set(grant, pace);
    }
    const { recent } = pace;
    const [oldest = { tick: tick - 1, values }] = recent;
    const resting = values.map((value, i) => recent.slice(-REST_TICKS).every((past) => past.values[i] === value));
    const velocities = values.map((_, i) =>
      resting[i] ? 0 : Math.fround(between(oldest.values[i], i) / (tick - oldest.tick)),
    );
    if (recent.push({ tick, values }) > VELOCITY_TICKS) recent.shift();

    const sent = pace;
    const off = values.some((value, i) => {
      const course = { value: sent.values[i], velocity: sent.velocities[i], ticks: tick - sent.tick };
      if (resting[i]) return course.velocity !== 0 || !Object.is(value, course.value);
      return isTooFarOff(value, isAngle[field.firstSlot + i] !== 0, course, field.tolerance ?? 0, tickRate);
    });
    if (!off && pace.version !== -1) return;
    const wasMoving = sent.velocities.some((velocity) => velocity !== 0);
    const moving = velocities.some((velocity) => velocity !== 0) && velocities.every(Number.isFinite);
    ownerWrites.collectGrant(grant, moving || wasMoving, (writer) => {
      const { schema, field, members } = grant.wire;
      const sent = members?.map((member) => velocities[member] ?? 0) ?? velocities;
      if (moving) writeVelocities(writer, { objectID: object.id, field, velocities: sent }, schema);
    });
    Object.assign(pace, { version: grant.version, tick, values, velocities: moving ? velocities : still });
  }
}
