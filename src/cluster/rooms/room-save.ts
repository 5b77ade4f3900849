import type { SyncError } from "../../errors.js";
import type { RoomFilter } from "../../protocol/handshake.js";
import type { World } from "../../server/world.js";
import { attachSaver, openSave, type SaveOptions } from "../../storage/persist.js";
import { SaveLease } from "../../storage/save-lease.js";
import type { Saver, SaverOptions } from "../../storage/saver.js";

export interface SavedRoomOptions extends SaveOptions {
  /** How long it is kept after it was last running. It may be `Infinity`. */
  keepMs: number;
}

/** What is stored of a room beside its world. */
export interface RoomRecord {
  type: string;
  key?: string;
  metadata: RoomFilter;
  unlisted: boolean;
  locked: boolean;
  requested: boolean;
}

/** What becomes of a saved room's players and save when it ends here. */
export type Ending = "store" | "keep-players" | "delete";

/** The save of one room of this process, from taking its lease to giving it back. */
export class RoomSave {
  saver: Saver | undefined;
  /** Whether the room was there before. */
  readonly wakes: boolean;

  constructor(
    private readonly options: SavedRoomOptions,
    private lease: SaveLease | (() => Promise<SaveLease>),
  ) {
    this.wakes = lease instanceof SaveLease && lease.entry.head !== null;
  }

  async open(world: World, describe: () => [RoomRecord, creator: string], taken: () => void): Promise<void> {
    const { options } = this;
    const extras: SaverOptions["extras"] = () => {
      const [record, creator] = describe();
      return { room: JSON.stringify(record), creator: creator || undefined, keepMs: options.keepMs };
    };
    const saver = attachSaver(world, options, { extras, taken });
    if (!(this.lease instanceof SaveLease)) this.lease = await this.lease();
    this.saver = saver;
    await openSave(world, saver, this.lease, options);
  }

  /** Call it once the room has been made, or has failed to be. */
  async end(world: World | undefined, reason: SyncError, ending: Ending): Promise<void> {
    const { saver, lease } = this;
    if (ending !== "keep-players" && !world?.savedParts.peers.keptFor) {
      const leaving = world?.admissions.close(reason);
      // What `leave` listeners do is stored too. One that deletes the room may be waiting for this.
      if (ending === "store") await leaving;
    }
    if (saver) await saver.stop(reason, ending === "delete");
    else if (lease instanceof SaveLease) await lease.release();
  }
}
