import type { RoomsKeeper } from "../cluster/rooms/development.js";
import type { LiveRoom } from "../cluster/rooms/room.js";
import type { RoomRecord } from "../cluster/rooms/room-save.js";
import type { Rooms } from "../cluster/rooms/rooms.js";
import type { RoomFilter } from "../protocol/handshake.js";
import type { World } from "../server/world.js";
import { handOver } from "./hand-over.js";
import type { KeptWorld, WorldKeeper } from "./world-keeper.js";

/** A room as one run of a game's code leaves it to the next. */
export interface KeptRoom extends RoomRecord {
  creator: string;
  /** What has changed in its metadata since its set-up. */
  changes: RoomFilter;
  world: KeptWorld;
  /** For one that the program has made as it started: its type and count, by which the next run's making finds it. */
  origin: string | undefined;
}

/** Keeps the rooms that have no save through reloads. Each run of the game's code has one of these. */
export class RoomKeeper implements RoomsKeeper {
  /** Whether the program is still running from its top. */
  isStarting = true;
  private readonly keepers = new Map<LiveRoom, { keeper: WorldKeeper; initial: RoomFilter }>();
  /** By ID. */
  private readonly origins = new Map<string, string>();
  private readonly counts = new Map<string, number>();
  /** The IDs of the last run's rooms that have been made again. */
  private readonly remade = new Set<string>();

  constructor(
    private readonly before: ReadonlyMap<string, KeptRoom>,
    private readonly warn: (message: string) => void,
  ) {}

  idFor(type: string, fresh: string): string {
    if (!this.isStarting) return fresh;
    this.counts.set(type, (this.counts.get(type) ?? 0) + 1);
    const origin = `${type} ${this.counts.get(type)}`;
    const [id = fresh] = [...this.before].find(([, kept]) => kept.origin === origin) ?? [];
    this.origins.set(id, origin);
    return id;
  }

  begin(room: LiveRoom, world: World): void {
    // The game has called `persist` itself.
    if (world.savedParts.saving.keeper) return;
    const kept = this.before.get(room.id);
    const initial = room.metadata;
    // `join` listeners are about to run, and may read it.
    room.world = world;
    const keeper = handOver(world.savedParts, kept?.world, this.warn);
    if (kept) Object.assign(room, { metadata: { ...room.metadata, ...kept.changes }, locked: kept.locked });
    this.keepers.set(room, { keeper, initial });
    room.onClose(() => keeper.kept || this.keepers.delete(room));
  }

  /** Makes again the rooms that players, or handlers, had made. Rejects with the first fault of the new code. */
  async remake(rooms: Rooms): Promise<void> {
    const { localRooms } = rooms;
    const failures: Error[] = [];
    const stopListening = rooms.on("error", (error) => failures.push(error));
    const making: Promise<void>[] = [];
    for (const [id, { type, metadata, unlisted, creator, requested, origin }] of this.before) {
      const definition = localRooms.types.get(type);
      if (origin || !definition || definition.saved || localRooms.full || this.remade.has(id)) continue;
      this.remade.add(id);
      making.push(localRooms.create(type, metadata, unlisted, { creator, requested }, id).ready);
    }
    await Promise.allSettled(making);
    stopListening();
    if (failures.length > 0) throw failures[0];
  }

  /** Call it once the program has run, and its rooms have been made again. */
  catchUp(served: Rooms[]): void {
    const types = new Set(Array.from(this.before.values(), ({ type }) => type));
    for (const type of types)
      if (!served.some(({ localRooms }) => localRooms.types.has(type)))
        this.warn(`The code has no room type ${JSON.stringify(type)} any more, so those rooms have ended`);
    // Kept values have replaced what the watchers of the list wrote during the set-up.
    for (const rooms of served) rooms.repeatWatchers();
  }

  /** Call it once the run's servers have closed. A room that none of them has served ends here. */
  finish(): Map<string, KeptRoom> {
    const kept = new Map<string, KeptRoom>();
    for (const [room, { keeper, initial }] of this.keepers) {
      const world = keeper.kept;
      const changes = Object.fromEntries(
        Object.entries(room.metadata).filter(([key, value]) => value !== initial[key]),
      );
      const [record, creator] = room.record;
      if (world) kept.set(room.id, { ...record, creator, changes, world, origin: this.origins.get(room.id) });
      else room.close();
    }
    return kept;
  }
}
