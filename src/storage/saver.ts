import { SyncError } from "../errors.js";
import type { Login } from "../protocol/handshake.js";
import { objectIDsOf, type WireMessage } from "../protocol/message.js";
import type { Peer } from "../server/peer.js";
import type { Admission } from "../server/peers/login.js";
import type { Keeper } from "../server/saving/keeper.js";
import type { SavedParts } from "../server/saving/parts.js";
import { type Clock, soon, Timer } from "../util/clock.js";
import type { Change } from "./backends/storage.js";
import { type Head, OBJECT_ID_GAP, PEER_ID_GAP, type Progress, replacement, type Stored } from "./format/records.js";
import { ObjectRows } from "./object-rows.js";
import { PeerRows } from "./peer-rows.js";
import type { SaveLease } from "./save-lease.js";
import { notSaveable } from "./unsaved-values.js";

/** With as long again for the write, a crash loses at most a second. */
const COMMIT_MS = 500;
/** Storage that takes longer than this over a commit is taken to be away. */
const STALL_MS = 3000;
/** However many answers wait, comparing takes at most about a tenth of the time. */
const REST_FACTOR = 10;
/** How long closing goes on trying to store the world. */
const CLOSE_MS = 10_000;

/** A world that is being saved. */
export interface Save {
  readonly key: string;
  /** False while storage is known to be away. */
  readonly available: boolean;
  /** Resolves once all that has happened so far is stored. Rejects for as long as any value cannot be saved. */
  flush(): Promise<void>;
  /** Stores the world and its peers, stops it for good, and gives the lease back. Closing its last server does this. */
  close(): Promise<void>;
}

export interface SaverOptions {
  maxUnsavedMs: number;
  /** What else goes into each commit. */
  extras?(): Pick<Change, "room" | "creator" | "keepMs">;
  /** Another world has taken over. */
  taken?(): void;
}

type Waiter = (failure?: SyncError) => void;

/** Commits a world: twice a second, and sooner when an answer waits. One commit is under way at a time. */
export class Saver implements Save, Keeper {
  id = "";
  away = false;
  readonly objects: ObjectRows;
  readonly peers: PeerRows;
  private state: "loading" | "running" | "closing" | "closed" = "loading";
  private lease!: SaveLease;
  private readonly clock: Clock;
  /** Those that wait for the next commit, and for the one under way. */
  private waiters: Waiter[] = [];
  private covered: Waiter[] = [];
  private writing: Promise<unknown> | null = null;
  private closing: Promise<void> | undefined;
  private failure: SyncError | undefined;
  /** What storage is known to have, the time that it is of, and when the lease was last renewed. */
  private stored = { lastObjectID: 0, lastPeerID: 0, room: undefined as string | undefined };
  private storedAt = 0;
  private renewedAt = 0;
  private comparedAt = 0;
  private notBefore = 0;
  private readonly timer: Timer;
  private readonly stall: Timer;

  constructor(
    private readonly parts: SavedParts,
    private readonly options: SaverOptions,
  ) {
    this.clock = parts.settings.clock;
    this.objects = new ObjectRows(parts);
    this.peers = new PeerRows(parts);
    this.timer = new Timer(this.clock, () => this.commit());
    this.stall = new Timer(this.clock, () => this.goAway(silentFor(STALL_MS)));
    // A client that has been given a token must be able to return with it.
    parts.peers.welcomed.add(() => this.whenStored(() => {}));
  }

  get key(): string {
    return this.lease.key;
  }

  get available(): boolean {
    return !this.away;
  }

  get paused(): boolean {
    if (this.state !== "running") return true;
    if (!this.away && !this.writing) return false;
    const { objects, peers } = this.parts;
    const { lastObjectID, lastPeerID } = this.stored;
    const runsOutOfIDs =
      objects.lastID - lastObjectID > OBJECT_ID_GAP / 2 || peers.lastID - lastPeerID > PEER_ID_GAP / 2;
    return runsOutOfIDs || this.clock.now() - this.storedAt > this.options.maxUnsavedMs;
  }

  get isBusy(): boolean {
    return !!this.writing && (this.lease?.storage.isReal ?? true);
  }

  async whenIdle(): Promise<void> {
    while (this.writing) await this.writing;
  }

  /** For the requests of loading. */
  readonly track = <Result>(request: Promise<Result>): Promise<Result> => {
    const done = (): void => {
      this.writing = null;
    };
    this.writing = request.then(done, done);
    return request;
  };

  /** Makes the first commit, which has `head` and, after a migration, the whole save. */
  async start(lease: SaveLease, head: Head, migrated?: Stored): Promise<void> {
    this.lease = lease;
    this.id = head.id;
    const now = this.clock.now();
    const change = this.takeChange(false);
    const whole = migrated && replacement(migrated);
    if (whole)
      await this.track(
        lease.write({ ...whole, copy: true, progress: JSON.stringify({ ...migrated.progress, closed: false }) }),
      );
    await this.track(lease.write({ ...change, head: JSON.stringify(head) }));
    this.noteStored(change, now);
    if (this.state === "loading") this.state = "running";
    if (this.state === "running") this.schedule();
  }

  beforeSend(): void {
    if (this.waiters.length > 0 && this.clock.now() >= this.notBefore) this.commit();
  }

  /** A peer's older ones do not count, as games keep timers and the like in `data`. */
  lacks({ id }: Peer, message: WireMessage): boolean {
    const { holders } = this.objects.unsaved;
    if (this.peers.unsaved.holders.get(id)) return true;
    return holders.size > 0 && objectIDsOf(message).some((each) => holders.has(each));
  }

  whenStored(settle: Waiter): void {
    if (this.away || this.state === "closed") settle(this.failure ?? closed());
    else this.wait(settle);
  }

  flush(): Promise<void> {
    return new Promise((resolve, reject) => {
      const settle: Waiter = (failure) => {
        // The caller may be about to let go of the only other copy, so a second try must not pass for success.
        const unsaved = this.objects.unsaved.any ?? this.peers.unsaved.any;
        if (failure || unsaved) reject(failure ?? notSaveable(unsaved as string));
        else resolve();
      };
      this.notBefore = 0;
      if (this.closing) this.closing.then(() => settle(), settle);
      else if (this.state === "closed" || (this.away && this.writing)) settle(this.failure ?? closed());
      else this.wait(settle);
    });
  }

  findReturning(login: Login, admission: Admission): Peer | undefined {
    return this.peers.findReturning(login, admission);
  }

  close(): Promise<void> {
    return this.stop(new SyncError("server-closed", "The server is shutting down"));
  }

  stop(reason: SyncError, remove = false): Promise<void> {
    if (this.state === "closed") return this.closing ?? Promise.resolve();
    this.closing ??= this.finish(reason, remove);
    return this.closing;
  }

  abandon(): void {
    this.state = "closed";
    this.timer.stop();
    this.stall.stop();
    this.lease?.abandon();
  }

  /** The time between commits that nothing waits for. */
  private get intervalMs(): number {
    return Math.min(COMMIT_MS, this.lease.renewMs);
  }

  private wait(settle: Waiter): void {
    if (this.waiters.push(settle) === 1) soon(() => this.schedule());
  }

  private failWaiters(failure: SyncError): void {
    for (const settle of [...this.covered.splice(0), ...this.waiters.splice(0)]) settle(failure);
  }

  private schedule(): void {
    if (this.writing || this.state !== "running") return;
    const dueAt = this.waiters.length > 0 ? this.notBefore : this.comparedAt + this.intervalMs;
    if (dueAt <= this.clock.now()) this.commit();
    else this.timer.start(dueAt - this.clock.now());
  }

  /** Call it between ticks, or when the game's part of one is over. */
  private commit(): void {
    if (this.writing || this.state !== "running") return;
    const now = this.clock.now();
    this.timer.stop();
    const change = this.coverWaiters(false);
    const isEmpty =
      [change.objects, change.goneObjects, change.peers, change.gonePeers].every((list) => !list?.length) &&
      change.room === this.stored.room;
    if (isEmpty) this.storedAt = now;
    if (isEmpty && !this.away && now - this.renewedAt < this.lease.renewMs) {
      for (const settle of this.covered.splice(0)) settle();
      if (this.state === "running") this.timer.start(this.intervalMs);
      return;
    }
    this.stall.start(STALL_MS);
    this.writing = this.write(change, now, false).then(() => {
      this.writing = null;
      this.schedule();
    });
  }

  /** Resolves with whether it has been stored. */
  private async write(change: Change, at: number, last: boolean): Promise<boolean> {
    try {
      await this.lease.write(change, last);
      this.noteStored(change, at);
      this.away = false;
      for (const settle of this.covered.splice(0)) settle();
      return true;
    } catch (problem) {
      this.objects.retry();
      this.peers.retry();
      if (this.state !== "closed") this.goAway(problem as SyncError);
      return false;
    } finally {
      this.stall.stop();
    }
  }

  /** Takes the next commit, for those that wait now. */
  private coverWaiters(isLast: boolean): Change {
    this.covered = this.waiters.splice(0);
    const change = this.takeChange(isLast);
    // It may be the effect of any of them. Were all later answers to fail too, one bad value would refuse every player.
    const lost = this.objects.unsaved.fresh;
    if (lost) for (const settle of this.covered.splice(0)) settle(notSaveable(lost));
    return change;
  }

  private takeChange(isLast: boolean): Change {
    const { objects, peers, time, problems } = this.parts;
    const startedAt = this.clock.now();
    let change: Change = {};
    problems.deferringCallbacks(() => {
      const progress: Progress = {
        tick: time.tickNumber,
        lastObjectID: objects.lastID,
        lastPeerID: peers.lastID,
        closed: isLast,
      };
      change = {
        ...this.objects.takeChanges(),
        ...this.peers.takeChanges(),
        ...this.options.extras?.(),
        progress: JSON.stringify(progress),
      };
    });
    this.comparedAt = startedAt;
    this.notBefore = startedAt + Math.min(REST_FACTOR * (this.clock.now() - startedAt), COMMIT_MS);
    return change;
  }

  private noteStored({ progress, room }: Change, at: number): void {
    this.stored = { ...JSON.parse(progress as string), room };
    this.storedAt = this.renewedAt = at;
  }

  private goAway(failure: SyncError): void {
    const isNews = !this.away || failure.code === "save-taken";
    this.away = true;
    this.failure = failure;
    this.failWaiters(failure);
    if (failure.code === "save-taken") {
      this.sendAway(new SyncError("server-closed", "The world has moved to another server"));
      this.options.taken?.();
    }
    if (isNews) this.parts.problems.report(failure);
  }

  private async finish(reason: SyncError, remove: boolean): Promise<void> {
    const { clock } = this;
    const wasRunning = this.state === "running";
    this.state = "closing";
    this.parts.loop.stop();
    this.parts.peers.keptFor = reason;
    this.timer.stop();
    let deadline!: Timer;
    const late = new Promise<false>((resolve) => (deadline = new Timer(clock, () => resolve(false))));
    deadline.start(CLOSE_MS);
    const stored = !wasRunning || (await Promise.race([this.storeLast(remove), late]));
    deadline.stop();
    this.sendAway(reason);
    if (!stored) throw this.failure ?? silentFor(CLOSE_MS);
  }

  private async storeLast(remove: boolean): Promise<boolean> {
    // It may have been closed in the middle of a tick, or of a commit whose write has yet to start.
    await null;
    await this.whenIdle();
    while (this.state === "closing") {
      if (await this.write({ ...this.coverWaiters(true), remove }, this.clock.now(), true)) return true;
      if (this.state === "closing") await new Promise<void>((resolve) => this.clock.after(COMMIT_MS, resolve));
    }
    return false;
  }

  /** The peers stay in the save, so the game does not hear of their going. */
  private sendAway(reason: SyncError): void {
    const { loop, peers, admissions } = this.parts;
    this.abandon();
    this.failWaiters(this.failure ?? closed());
    loop.stop();
    peers.keptFor = reason;
    void admissions.close(reason);
  }
}

function silentFor(ms: number): SyncError {
  return new SyncError("storage-unavailable", `Storage has not answered for ${ms} ms`);
}

function closed(): SyncError {
  return new SyncError("storage-unavailable", "The save has been closed");
}
