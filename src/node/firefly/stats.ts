import { Lap } from "../../transport/traffic.js";
import type { Clock } from "../../util/clock.js";

export interface FireflyStats {
  /** The time that the counts cover. */
  seconds: number;
  bytesSent: number;
  bytesReceived: number;
  packetsSent: number;
  packetsReceived: number;
  /** Packets whose number is not in `commands`. */
  unknownCommands: number;
}

type Counts = Omit<FireflyStats, "seconds">;

/** The counts of a server, or of a connection, which also go to its server's. */
export class FireflyMeter {
  private readonly counts: Counts = {
    bytesSent: 0,
    bytesReceived: 0,
    packetsSent: 0,
    packetsReceived: 0,
    unknownCommands: 0,
  };
  private readonly lap = new Lap();
  private readonly startedAt: number;

  constructor(
    private readonly clock: Clock,
    private readonly parent?: FireflyMeter,
  ) {
    this.startedAt = clock.now();
  }

  add(name: keyof Counts, count: number): void {
    this.counts[name] += count;
    this.parent?.add(name, count);
  }

  total(): FireflyStats {
    return { ...this.counts, seconds: (this.clock.now() - this.startedAt) / 1000 };
  }

  take(): FireflyStats {
    return this.lap.take(this.total());
  }
}
