import { respond } from "../harness/child.js";
import { median } from "../harness/meter.js";
import { answerQuestions, isPartner, startPartner } from "../harness/partner.js";
import type { Figures } from "../harness/suite.js";

export interface Trial {
  inFlight: number;
}

export interface Caller {
  /** Resolves to the number after `value`, as worked out by the server. */
  next(value: number): Promise<number>;
  close(): unknown;
}

export interface Library {
  /** Resolves to the port. */
  serve(): Promise<number>;
  connect(port: number): Promise<Caller>;
}

export const HOST = "127.0.0.1";
const WARM_UP_MS = 700;
/** On a busy machine the time alone would end before the code is compiled. */
const WARM_UP_TRIPS = 15_000;
const SAMPLE_MS = 150;
const SAMPLES = 5;

function cpuMicroseconds(): number {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** Keeps `inFlight` requests going for `ms`, and returns how many were answered. */
async function drive(caller: Caller, inFlight: number, ms: number): Promise<number> {
  let count = 0;
  let going = true;
  setTimeout(() => {
    going = false;
  }, ms);
  const lane = async (): Promise<void> => {
    while (going) {
      const value = count++;
      if ((await caller.next(value)) !== value + 1) throw new Error("A request got the wrong answer");
    }
  };
  await Promise.all(Array.from({ length: inFlight }, lane));
  return count;
}

async function measure(library: Library, { inFlight }: Trial, longer: number): Promise<Figures> {
  const server = startPartner<"serve" | "cpu", number>();
  const caller = await library.connect(await server.ask("serve"));
  let trips = await drive(caller, inFlight, WARM_UP_MS * longer);
  while (trips < WARM_UP_TRIPS) trips += await drive(caller, inFlight, SAMPLE_MS);

  const rates: number[] = [];
  const costs: number[] = [];
  for (let sample = 0; sample < SAMPLES * longer; sample++) {
    const cpuBefore = (await server.ask("cpu")) + cpuMicroseconds();
    const start = performance.now();
    const count = await drive(caller, inFlight, SAMPLE_MS);
    rates.push((1000 * count) / (performance.now() - start));
    costs.push((cpuMicroseconds() + (await server.ask("cpu")) - cpuBefore) / count);
  }
  await caller.close();
  await server.stop();
  return { perSecond: median(rates), cpu: median(costs) };
}

/** Runs the client in this process and the server in another. */
export async function compete(library: Library): Promise<void> {
  if (isPartner) answerQuestions((question) => (question === "serve" ? library.serve() : cpuMicroseconds()));
  else await respond((trial: Trial, longer) => measure(library, trial, longer));
}
