import { type Membership, Routine } from "../store/lease.js";
import { keyOf } from "../store/store.js";

/** An entry is only a hint, which the room's process checks, so it may outlast its room. */
const EXPIRY_MS = 60 * 60 * 1000;

/** Tells any process in which room of a type a player has a seat. */
export class SeatIndex {
  private readonly own = new Map<string, string>();
  private readonly routine: Routine;
  private generation: number | undefined;
  private writtenAt = -Infinity;

  constructor(private readonly membership: Membership) {
    this.routine = new Routine(membership, () => this.renew());
  }

  start(): Promise<void> {
    return this.routine.start();
  }

  stop(): void {
    this.routine.stop();
  }

  /** It asks the store even for a player with no identity, so that no join gets by while the store is away. */
  async find(type: string, identity: string | number | undefined): Promise<string | undefined> {
    const key = keyOf("seat", type, identity ?? "");
    const stored = await this.membership.store.get(key);
    return stored ?? this.own.get(key);
  }

  /** The room of this process in which the player has a seat, taken or kept. */
  findHere(type: string, identity: string | number | undefined): string | undefined {
    return identity === undefined ? undefined : this.own.get(keyOf("seat", type, identity));
  }

  /** A seat that is given up is left to expire: the player may have a newer one by now. */
  note(type: string, identity: string | number | undefined, roomID: string, held: boolean): void {
    if (identity === undefined) return;
    const key = keyOf("seat", type, identity);
    if (held === (this.own.get(key) === roomID)) return;
    if (!held) return void this.own.delete(key);
    this.own.set(key, roomID);
    this.membership.store.set(key, roomID, EXPIRY_MS).catch(() => {
      this.writtenAt = -Infinity;
    });
  }

  private async renew(): Promise<void> {
    const { store, clock } = this.membership;
    const { generation } = store;
    if (generation === this.generation && clock.now() - this.writtenAt < EXPIRY_MS / 2) return;
    await Promise.all(Array.from(this.own, ([key, roomID]) => store.set(key, roomID, EXPIRY_MS)));
    this.generation = generation;
    this.writtenAt = clock.now();
  }
}
