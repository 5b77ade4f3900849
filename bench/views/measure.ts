import { type Costs, Meter, median } from "../harness/meter.js";
import type { Figures } from "../harness/suite.js";
import { Scene, type Unit } from "../scene/scene.js";
import { checkView, REPLICAS } from "./view.js";

export interface Trial {
  viewers: number;
  warmUp: number;
  samples: number;
}

export interface ViewServer {
  /** In the order of `scene.units`. */
  objects: Unit[];
  /** Works out every view, sends what has changed, and has the replicas take it in. Throws if a viewer is left out. */
  tick(): void;
  replica(viewer: number): Iterable<Unit>;
}

/** Resolves when every viewer has its first state. */
export type ViewLibrary = (scene: Scene, viewers: number, meter: Meter) => Promise<ViewServer>;

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export async function measure(
  library: ViewLibrary,
  { viewers, warmUp, samples }: Trial,
  longer: number,
): Promise<Figures> {
  // On a busy machine, BENCH_CPU=1 leaves out the time spent waiting for a core. It adds that of the collector's threads.
  const meter = new Meter(process.env.BENCH_CPU ? cpuMs : undefined);
  const scene = new Scene({ objects: 10_000, moving: 1 });
  const server = await library(scene, viewers, meter);
  const ticks: Costs[] = [];
  for (let tick = -warmUp; tick < samples * longer; tick++) {
    scene.step();
    meter.charge("writes", () => scene.write(server.objects));
    server.tick();
    const costs = meter.take();
    if (tick >= 0) ticks.push(costs);
  }
  let seen = 0;
  for (let viewer = 0; viewer < REPLICAS; viewer++) seen += checkView(scene, viewer, server.replica(viewer));
  return {
    server: median(ticks.map(({ writes, server }) => writes + server)),
    bytes: ticks.reduce((sum, { bytes }) => sum + bytes, 0) / ticks.length / viewers,
    seen: seen / REPLICAS,
  };
}
