import { setImmediate } from "node:timers/promises";
import { type Gauge, median } from "./meter.js";

/** Typed arrays keep their contents outside the JavaScript heap, and must not look free. */
function usedBytes(): number {
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** Needs `--expose-gc`. Several rounds, because array buffers are freed some time after the collection that finds them. */
export async function liveBytes(): Promise<number> {
  if (!globalThis.gc) throw new Error("Measuring the heap needs node --expose-gc");
  for (let round = 0; round < 4; round++) {
    await setImmediate();
    globalThis.gc();
  }
  return usedBytes();
}

/** Bytes allocated, less what reading the gauge allocates. A collection spoils a sample, so take the median of many. */
export function allocationGauge(): Gauge {
  const readingCost = median(Array.from({ length: 101 }, () => -usedBytes() + usedBytes()));
  let readings = 0;
  return () => usedBytes() - readingCost * readings++;
}
