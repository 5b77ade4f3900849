import { SyncError } from "../../errors.js";
import { digest } from "../../storage/digest.js";
import { type Membership, Routine } from "../store/lease.js";
import { isListening } from "../store/process-rpc.js";
import type { Site } from "./directory.js";
import type { LiveRoom } from "./room.js";

/** A line for each client that was told of its room's end by another process: the digest of its token, and the room. */
const TOLD = "told-gone";
const TOLD_LINES = 10_000;

/**
 * A process whose lease has run out may only have stalled. Its clients are sent back to it for a while. If it returns
 * after they have been told that it is dead, it frees their seats.
 */
export class Absences {
  private readonly absent = new Map<string, { url: string; until: number }>();
  private readonly routine: Routine;
  private cursor: string | undefined;

  constructor(
    private readonly membership: Membership,
    private readonly patienceMs: number,
    private readonly rooms: ReadonlyMap<string, LiveRoom>,
  ) {
    this.routine = new Routine(membership, () => this.freeSeats());
  }

  async start(): Promise<void> {
    this.cursor = (await this.membership.store.read(TOLD, undefined, 1))[0]?.id;
    await this.routine.start();
  }

  stop(): void {
    this.routine.stop();
  }

  /** Takes the processes that have a lease, before and after a poll. */
  note(before: ReadonlyMap<string, Site>, after: ReadonlyMap<string, Site>): void {
    const now = this.membership.clock.now();
    for (const [site, { url }] of before) {
      if (!after.has(site)) this.absent.set(site, { url, until: now + this.patienceMs });
    }
    for (const [site, { until }] of this.absent) if (after.has(site) || until <= now) this.absent.delete(site);
  }

  /** The URL of a process that may yet return. One that has ended has closed its connection to the store. */
  async urlOf(site: string): Promise<string | undefined> {
    const { store, clock } = this.membership;
    const absence = this.absent.get(site);
    return absence && absence.until > clock.now() && (await isListening(store, site)) ? absence.url : undefined;
  }

  /** Leaves word that the client with this token will not come back to that room. */
  giveUp(roomID: string, token: string): Promise<void> {
    return this.membership.store.append(TOLD, [`${digest(token)} ${roomID}`], TOLD_LINES);
  }

  private async freeSeats(): Promise<void> {
    const lines = await this.membership.store.read(TOLD, this.cursor, TOLD_LINES);
    this.cursor = lines.at(-1)?.id ?? this.cursor;
    const told = new Set(lines.map(({ text }) => text));
    for (const id of new Set(lines.map(({ text }) => text.split(" ")[1]))) {
      for (const { session } of this.rooms.get(id)?.world?.peers ?? []) {
        if (!session.tokens.some((token) => told.has(`${digest(token)} ${id}`))) continue;
        session.end(new SyncError("link-lost", "The client gave up while this process was out of the cluster"));
      }
    }
  }
}
