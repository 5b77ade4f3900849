import type { Slot } from "../schema/field.js";
import { Lap, noTraffic, type Traffic } from "../transport/traffic.js";
import type { Clock } from "../util/clock.js";
import type { Peers } from "./peers/peers.js";
import type { WorldObjects } from "./state/objects.js";
import type { TickLoop } from "./tick-loop.js";

export interface WorldStats extends Traffic {
  /** The time that the counts cover. */
  seconds: number;
  objects: number;
  peers: number;
  ticks: number;
  /** How long the last tick took, and the mean and the longest of those counted. */
  tickMs: number;
  meanTickMs: number;
  maxTickMs: number;
  /** Time that was skipped because ticks could not keep pace. */
  lostMs: number;
  /** The mean over the peers. */
  roundTripMs: number;
  /** Bytes of values sent to all peers while `measureFields` was on, by names such as `Ship` and `Ship.x`. */
  bytesByClass: Record<string, number>;
  bytesByField: Record<string, number>;
}

/** Adds up a world's statistics. */
export class Statistics {
  /** The traffic of peers that have left. */
  private readonly departed = noTraffic();
  private readonly laps = [new Lap(), new Lap()];
  private readonly startedAt: number;
  private ticks = 0;
  private tickMs = 0;
  private busyMs = 0;
  private maxTickMs = 0;
  private recentMaxTickMs = 0;

  constructor(
    private readonly peers: Peers,
    private readonly objects: WorldObjects,
    private readonly loop: TickLoop,
    private readonly fieldBits: ReadonlyMap<Slot, number>,
    private readonly clock: Clock,
  ) {
    this.startedAt = clock.now();
    peers.left.add((peer) => add(this.departed, peer.session.meter.traffic));
  }

  noteTick(ms: number): void {
    this.ticks++;
    this.tickMs = ms;
    this.busyMs += ms;
    this.maxTickMs = Math.max(this.maxTickMs, ms);
    this.recentMaxTickMs = Math.max(this.recentMaxTickMs, ms);
  }

  /** Since the start, or with `recent`, since the last time that it was set. */
  read(recent: boolean): WorldStats {
    const { objects, loop } = this;
    const { members } = this.peers;
    const traffic = { ...this.departed };
    let roundTrips = 0;
    for (const { session } of members) {
      add(traffic, session.meter.traffic);
      roundTrips += session.meter.roundTripMs;
    }
    const seconds = (this.clock.now() - this.startedAt) / 1000;
    const totals = { ...traffic, seconds, ticks: this.ticks, busyMs: this.busyMs, lostMs: loop.lostMs };
    const fieldTotals = Object.fromEntries(Array.from(this.fieldBits, ([slot, bits]) => [slot.label, bits / 8]));
    const { busyMs, ...counts } = recent ? this.laps[0].take(totals) : totals;
    const bytesByField = recent ? this.laps[1].take(fieldTotals) : fieldTotals;
    const bytesByClass: Record<string, number> = {};
    for (const { label, field } of this.fieldBits.keys()) {
      const name = field.label.slice(0, -field.name.length - 1);
      bytesByClass[name] = (bytesByClass[name] ?? 0) + bytesByField[label];
    }
    const maxTickMs = recent ? this.recentMaxTickMs : this.maxTickMs;
    if (recent) this.recentMaxTickMs = 0;
    return {
      ...counts,
      objects: objects.population.byID.size,
      peers: members.size,
      tickMs: this.tickMs,
      meanTickMs: busyMs / (counts.ticks || 1),
      maxTickMs,
      roundTripMs: roundTrips / (members.size || 1),
      bytesByClass,
      bytesByField,
    };
  }
}

function add(sum: Traffic, traffic: Traffic): void {
  for (const name of Object.keys(sum) as (keyof Traffic)[]) sum[name] += traffic[name];
}
