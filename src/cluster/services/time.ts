import { RemoteTime } from "../../transport/remote-time.js";
import { type Membership, Routine } from "../store/lease.js";
import type { ProcessRpc } from "../store/process-rpc.js";
import type { Discovery, Registration } from "./discovery.js";

const PING_MS = 1000;
const FIRST_PINGS = 4;
const FIRST_SOURCES = 3;

/**
 * The cluster's one time. Everyone follows the keeper: the oldest service that has `keepsTime`, or else the oldest of all.
 * A newcomer takes the time from the others before it registers, so a new keeper carries on where the last left off.
 */
export class ClusterTime {
  readonly routine: Routine;
  private time: RemoteTime;

  constructor(
    private readonly membership: Membership,
    private readonly discovery: Discovery,
    private readonly rpc: ProcessRpc,
  ) {
    this.time = new RemoteTime(Date.now(), membership.clock.now());
    rpc.handle("time", () => this.read());
    this.routine = new Routine(membership, async () => {
      const [keeper] = this.sources();
      if (keeper && keeper.id !== rpc.address) await this.ping(keeper.id, false);
    });
  }

  read(): number {
    return this.time.read(this.membership.clock.now());
  }

  async start(): Promise<void> {
    for (const { id } of this.sources().slice(0, FIRST_SOURCES)) {
      let answers = 0;
      while (answers < FIRST_PINGS && (await this.ping(id, answers === 0))) answers++;
      if (answers > 0) break;
    }
    await this.routine.start();
  }

  private sources(): Registration[] {
    return this.discovery.all().sort((a, b) => Number(b.keepsTime) - Number(a.keepsTime));
  }

  /** With no answer, the time runs on by this process's own clock. */
  private async ping(id: string, adopt: boolean): Promise<boolean> {
    const { clock } = this.membership;
    const sentAt = clock.now();
    const remote = await this.rpc.request<number>(id, "time", null, PING_MS).catch(() => undefined);
    if (typeof remote !== "number") return false;
    if (adopt) this.time = new RemoteTime(remote, clock.now());
    this.time.add(sentAt, remote, clock.now());
    return true;
  }
}
