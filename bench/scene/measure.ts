import { allocationGauge, liveBytes } from "../harness/heap.js";
import { type Costs, Meter, median } from "../harness/meter.js";
import type { Figures } from "../harness/suite.js";
import { checkReplica } from "./check.js";
import type { Library, Server } from "./library.js";
import { Scene, type SceneOptions, TICK_RATE } from "./scene.js";

export interface Trial extends SceneOptions {
  measure: "tick" | "join" | "garbage" | "heap";
  /** Samples that are taken first and thrown away. */
  warmUp: number;
  samples: number;
  /** For work that comes once a second, which the median of single ticks would miss. */
  ticksPerSample?: number;
}

export function measure(library: Library, options: Trial, longer: number): Promise<Figures> {
  const trial = { ...options, samples: Math.ceil(options.samples * longer) };
  switch (trial.measure) {
    case "tick":
      return measureTicks(library, trial, new Meter());
    case "garbage":
      return measureTicks(library, trial, new Meter(allocationGauge()));
    case "join":
      return measureJoins(library, trial);
    case "heap":
      return measureHeap(library, trial);
  }
}

function play(ticks: number, scene: Scene, server: Server, meter: Meter): void {
  const write = (): void => scene.write(server.objects);
  for (let tick = 0; tick < ticks; tick++) {
    scene.step();
    meter.charge("writes", write);
    server.tick();
  }
}

async function measureTicks(library: Library, trial: Trial, meter: Meter): Promise<Figures> {
  const { ticksPerSample = 1 } = trial;
  const scene = new Scene(trial);
  const server = library(scene, meter);
  const replica = await server.join();
  const samples: Costs[] = [];
  for (let sample = -trial.warmUp; sample < trial.samples; sample++) {
    play(ticksPerSample, scene, server, meter);
    const costs = meter.take();
    if (sample < 0) continue;
    // A server that skips a client and catches up later would pass the final check, and look fast.
    if (trial.moving > 0 && costs.bytes === 0) throw new Error("Objects moved, and the server sent nothing");
    samples.push(costs);
  }
  checkReplica(scene, replica.objects());
  return summarise(samples, ticksPerSample);
}

/** Clients join a game in progress, one at a time. Nothing moves during a join, so only the join is sent. */
async function measureJoins(library: Library, trial: Trial): Promise<Figures> {
  const meter = new Meter();
  const scene = new Scene(trial);
  const server = library(scene, meter);
  const resident = await server.join();
  const samples: Costs[] = [];
  for (let sample = -trial.warmUp; sample < trial.samples; sample++) {
    play(3, scene, server, meter);
    meter.take();
    const joiner = await server.join();
    if (sample >= 0) samples.push(meter.take());
    checkReplica(scene, joiner.objects());
    joiner.leave();
  }
  checkReplica(scene, resident.objects());
  return summarise(samples, 1);
}

/** Live bytes per object, the object included. The server's share includes what it keeps for one client. */
async function measureHeap(library: Library, trial: Trial): Promise<Figures> {
  const meter = new Meter();
  // A small game first, so that compiled code is not counted as objects.
  await measureTicks(library, { ...trial, objects: 500 }, meter);
  const scene = new Scene(trial);
  scene.step();
  const empty = await liveBytes();
  const server = library(scene, meter);
  const replica = await server.join();
  play(TICK_RATE, scene, server, meter);
  checkReplica(scene, replica.objects());
  const both = await liveBytes();
  replica.abandon();
  const serverAlone = await liveBytes();
  // Using the server and the scene down here keeps them alive through the last reading.
  return { server: (serverAlone - empty) / server.objects.length, client: (both - serverAlone) / scene.units.length };
}

/** Medians, which shrug off the machine's noise. Bytes have no noise, and their mean counts the rare heartbeat too. */
function summarise(samples: Costs[], per: number): Figures {
  return {
    server: median(samples.map(({ writes, server }) => writes + server)) / per,
    writes: median(samples.map(({ writes }) => writes)) / per,
    client: median(samples.map(({ client }) => client)) / per,
    bytes: samples.reduce((sum, { bytes }) => sum + bytes, 0) / samples.length / per,
  };
}
