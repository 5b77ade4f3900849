import { hostname } from "node:os";
import { SyncError } from "../../errors.js";
import { systemClock } from "../../util/clock.js";
import type { ServiceInfo } from "../services/discovery.js";
import type { Counts, Hosted } from "../services/hosted.js";
import { DEFAULT_LEASE_MS, Lease, type Membership } from "../store/lease.js";
import { ProcessRpc } from "../store/process-rpc.js";
import { processStore, type Store } from "../store/store.js";

/** What a service publishes at each renewal. Rates and means cover the time since the one before. */
export interface ServiceStatus extends ServiceInfo {
  hostname: string;
  pid: number;
  uptimeSeconds: number;
  /** The processor time of its whole process, in cores. */
  load: number;
  /** Resident, for its whole process. */
  memoryBytes: number;
  /** The mean tick of its worlds. */
  tickMs: number;
  rooms: number;
  ticks: number;
  bytesSent: number;
  bytesReceived: number;
  sentPerSecond: number;
  receivedPerSecond: number;
}

const TABLE = "status";

/** Measures a service, and keeps the figures in the store. They are apart from naming, which every process reads. */
export class StatusReporter {
  readonly lease: Lease<ServiceStatus>;
  private readonly startedAt: number;
  private before: Counts & { at: number; cpuMs: number };
  private rates = { load: 0, tickMs: 0, sentPerSecond: 0, receivedPerSecond: 0 };

  constructor(
    private readonly membership: Membership,
    private readonly hosted: Hosted,
    private readonly describe: () => ServiceInfo,
  ) {
    this.before = this.sample();
    this.startedAt = this.before.at;
    this.lease = new Lease(membership, TABLE, describe().id, () => this.read(true));
  }

  read(renewing = false): ServiceStatus {
    const { before } = this;
    const now = this.sample();
    const ms = now.at - before.at;
    if (renewing && ms > 0) {
      this.before = now;
      this.rates = {
        load: (now.cpuMs - before.cpuMs) / ms,
        tickMs: Math.max(0, now.busyMs - before.busyMs) / (now.ticks - before.ticks || 1),
        sentPerSecond: ((now.bytesSent - before.bytesSent) * 1000) / ms,
        receivedPerSecond: ((now.bytesReceived - before.bytesReceived) * 1000) / ms,
      };
    }
    return {
      ...this.describe(),
      ...this.rates,
      hostname: hostname(),
      pid: process.pid,
      uptimeSeconds: (now.at - this.startedAt) / 1000,
      memoryBytes: process.memoryUsage.rss(),
      rooms: this.hosted.rooms?.localRooms.rooms.size ?? 0,
      ticks: now.ticks,
      bytesSent: now.bytesSent,
      bytesReceived: now.bytesReceived,
    };
  }

  private sample(): StatusReporter["before"] {
    const { user, system } = process.cpuUsage();
    return { ...this.hosted.counts(), at: this.membership.clock.now(), cpuMs: (user + system) / 1000 };
  }
}

/** Every running service, by name. */
export async function readStatus(store: Store = processStore()): Promise<ServiceStatus[]> {
  const rows = Array.from((await store.list(TABLE)).values(), (text): ServiceStatus => JSON.parse(text));
  return rows.sort((a, b) => a.name.localeCompare(b.name) || a.id.localeCompare(b.id));
}

/** Has one service drain, by its ID or by a name that only it has. Resolves when it has begun. */
export async function drainService(nameOrID: string, store: Store = processStore()): Promise<ServiceStatus> {
  const found = (await readStatus(store)).filter(({ id, name }) => nameOrID === id || nameOrID === name);
  const quoted = JSON.stringify(nameOrID);
  if (found.length === 0) throw new SyncError("unreachable", `No running service has the name or ID ${quoted}`);
  if (found.length > 1) {
    const ids = found.map(({ id }) => id).join(", ");
    throw new SyncError("bad-option", `${found.length} services are called ${quoted}: give one of the IDs ${ids}`);
  }
  const rpc = new ProcessRpc({ store, clock: systemClock, leaseMs: DEFAULT_LEASE_MS, report: () => {} });
  await rpc.start();
  await rpc.request(found[0].id, "drain", null).finally(() => rpc.stop());
  return found[0];
}
