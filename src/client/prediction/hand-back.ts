import { change, layoutOf, wrapAngle } from "../../motion/layout.js";
import type { DisplayClock } from "../motion/display-clock.js";
import type { DisplayedObject } from "../motion/displayed-object.js";

/**
 * Takes an object from the predicted future to the displayed past, `gapMs` earlier. It goes at half its speed meanwhile,
 * where it would otherwise jump back and go the same way again.
 */
export function handBack(displayed: DisplayedObject, clock: DisplayClock, gapMs: number): void {
  const { width, interpolated, isAngle } = layoutOf(displayed.object.schema);
  const offsets = new Float64Array(width);
  const until = clock.now + 2 * gapMs;
  displayed.prediction?.read(clock, offsets);
  const late = displayed.readLate();
  for (const slot of interpolated) offsets[slot] = change(late[slot], offsets[slot], isAngle[slot] !== 0) || 0;
  displayed.prediction = {
    until,
    read({ now }, out) {
      for (const slot of interpolated) {
        out[slot] += (offsets[slot] * Math.max(until - now, 0)) / (2 * gapMs);
        if (isAngle[slot]) out[slot] = wrapAngle(out[slot]);
      }
    },
  };
}
