import { explain, guard, SyncError } from "../../errors.js";
import type { Dial, Link } from "../../transport/link.js";
import { Lease, type Membership, Roll } from "../store/lease.js";

/** One running instance of a service. */
export interface ServiceInfo {
  id: string;
  name: string;
  /** Where it listens, if it does. */
  url: string | undefined;
  /** As of its last renewal. */
  peers: number;
  /** It finishes what it has, and is chosen for nothing new. */
  draining: boolean;
}

export interface Registration extends ServiceInfo {
  /** The cluster's time when it joined. */
  since: number;
  keepsTime: boolean;
  /** What the IDs of its rooms start with. */
  site: string | undefined;
}

const TABLE = "services";

export function infoOf({ id, name, url, peers, draining }: ServiceInfo): ServiceInfo {
  return { id, name, url, peers, draining };
}

/** This service's registration, and a live copy of everyone's. */
export class Discovery {
  readonly lease: Lease<Registration>;
  readonly roll: Roll<Registration>;
  private readonly watchers = new Set<() => void>();

  constructor(
    private readonly membership: Membership,
    id: string,
    describe: () => Registration,
  ) {
    this.lease = new Lease(membership, TABLE, id, describe);
    this.roll = new Roll(membership, TABLE, () => {
      for (const watcher of this.watchers) watcher();
    });
  }

  /** Oldest first. */
  all(nameOrID?: string): Registration[] {
    return [...this.roll.rows.values()]
      .filter(({ id, name }) => nameOrID === undefined || nameOrID === name || nameOrID === id)
      .sort((a, b) => a.since - b.since || (a.id < b.id ? -1 : 1));
  }

  /** Those that take new work, in random order so that work spreads. One asked for by ID is given even if it drains. */
  available(nameOrID: string): Registration[] {
    return this.all(nameOrID)
      .filter(({ id, draining }) => !draining || id === nameOrID)
      .map((row) => ({ row, place: Math.random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ row }) => row);
  }

  /** The copy may not have heard of a newcomer yet, so it is read again before the answer is "nobody". */
  async search(select: () => Registration[]): Promise<Registration[]> {
    const found = select();
    if (found.length > 0) return found;
    await this.roll.poll();
    return select();
  }

  watch(nameOrID: string | undefined, listener: (services: ServiceInfo[]) => unknown): () => void {
    let last: string | undefined;
    const watcher = (): void => {
      const services = this.all(nameOrID).map(infoOf);
      const summary = JSON.stringify(services.map(({ id, draining }) => [id, draining]));
      if (summary === last) return;
      last = summary;
      guard(this.membership.report, "A watcher of services", () => listener(services));
    };
    this.watchers.add(watcher);
    watcher();
    return () => void this.watchers.delete(watcher);
  }

  /** It tries the instance that it had first, as only that one can resume the client. */
  dial(nameOrID: string, open: (url: string) => Promise<Link>): Dial {
    let current: string | undefined;
    const choices = (): Registration[] =>
      [...new Set([...(current ? this.all(current) : []), ...this.available(nameOrID)])].filter(({ url }) => url);
    return async (redirect) => {
      if (redirect) return open(redirect);
      let problem = "none is listening";
      for (const { id, url } of await this.search(choices)) {
        try {
          const link = await open(url as string);
          current = id;
          return link;
        } catch (cause) {
          problem = explain(cause);
        }
      }
      throw new SyncError("connect-failed", `No service ${JSON.stringify(nameOrID)} can be reached: ${problem}`);
    };
  }
}
