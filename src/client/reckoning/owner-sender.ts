import { change, layoutOf } from "../../motion/layout.js";
import { extrapolate, RENEW_SECONDS } from "../../motion/reckoning.js";
import { writeVelocities } from "../../protocol/motion.js";
import { readPath } from "../../schema/field.js";
import type { Session } from "../connection/session.js";
import type { Grant } from "../ownership/grant.js";

/** Games move things when they draw, not when they tick, so a velocity is taken over a few ticks, and rest over two. */
const VELOCITY_TICKS = 3;
const REST_TICKS = 2;

interface Pace {
  /** The claim's `version` after the last write from here. Any other means that the server is not extrapolating. */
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

  constructor(private readonly session: Session) {}

  run(tick: number): void {
    for (const grant of this.session.ownerWrites.grants) {
      if (!grant.field.tolerance || !grant.object.alive) continue;
      grant.paced = true;
      try {
        this.look(grant, tick);
      } catch {
        // The usual collecting reports a field that cannot be read.
        grant.paced = false;
      }
    }
  }

  private look(grant: Grant, tick: number): void {
    const { object, field } = grant;
    const { ownerWrites, tickRate } = this.session;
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
    const off = values.some((value, i) =>
      resting[i]
        ? sent.velocities[i] !== 0 || !Object.is(value, sent.values[i])
        : !(
            Math.abs(between(extrapolate(sent.values[i], sent.velocities[i], tick - sent.tick, tickRate), i)) <=
            (field.tolerance ?? 0)
          ),
    );
    const wasMoving = sent.velocities.some((velocity) => velocity !== 0);
    const expiring = wasMoving && tick - sent.tick >= RENEW_SECONDS * tickRate;
    if (!off && !expiring && pace.version !== -1) return;
    const moving = velocities.some((velocity) => velocity !== 0) && velocities.every(Number.isFinite);
    ownerWrites.collectGrant(grant, moving || wasMoving, (writer) => {
      if (moving) writeVelocities(writer, { objectID: object.id, field, velocities }, object.schema);
    });
    grant.extrapolated = moving;
    Object.assign(pace, { version: grant.version, tick, values, velocities: moving ? velocities : still });
  }
}
