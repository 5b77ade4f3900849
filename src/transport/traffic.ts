import type { DatagramStats, Link } from "./link.js";

/** What has crossed a connection. */
export interface Traffic {
  bytesSent: number;
  bytesReceived: number;
  /** Whole messages on the link: frames, acknowledgements and heartbeats. */
  packetsSent: number;
  packetsReceived: number;
  /** Named messages, calls and answers. */
  messagesSent: number;
  messagesReceived: number;
  /** Frames that the server left out, because too much was unacknowledged or the link was gone. */
  skippedFrames: number;
}

export interface ConnectionStats extends Traffic {
  /** The time that the counts cover. */
  seconds: number;
  roundTripMs: number;
  datagrams: DatagramStats;
}

export function noTraffic(): Traffic {
  return {
    bytesSent: 0,
    bytesReceived: 0,
    packetsSent: 0,
    packetsReceived: 0,
    messagesSent: 0,
    messagesReceived: 0,
    skippedFrames: 0,
  };
}

/** Turns counts since the start into counts since they were last asked for. */
export class Lap {
  private last: Record<string, number> = {};

  take<Counts extends object>(counts: Counts): Counts {
    const { last } = this;
    this.last = { ...counts } as Record<string, number>;
    return Object.fromEntries(
      Object.entries(this.last).map(([name, count]) => [name, count - (last[name] ?? 0)]),
    ) as Counts;
  }
}

/** The statistics of one peer or client, across its links and logins. */
export class Meter {
  readonly traffic = noTraffic();
  roundTripMs = 0;
  /** The present one. */
  link: Link | undefined;
  private readonly lap = new Lap();
  private readonly startedAt: number;

  constructor(private readonly clock: { now(): number }) {
    this.startedAt = clock.now();
  }

  total(): ConnectionStats {
    const datagrams = { up: false, loss: 0, bytesSent: 0, bytesReceived: 0, ...this.link?.datagrams };
    const seconds = (this.clock.now() - this.startedAt) / 1000;
    return { ...this.traffic, seconds, roundTripMs: this.roundTripMs, datagrams };
  }

  take(): ConnectionStats {
    const { roundTripMs, datagrams, ...counts } = this.total();
    return { ...this.lap.take(counts), roundTripMs, datagrams };
  }
}
