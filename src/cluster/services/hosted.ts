import type { Report } from "../../errors.js";
import type { Identity } from "../../schema/synchronisable.js";
import type { Peer } from "../../server/peer.js";
import type { LoginOptions } from "../../server/peers/login.js";
import type { World } from "../../server/world.js";
import type { Room } from "../rooms/room.js";
import { Rooms } from "../rooms/rooms.js";

export interface Seated {
  peer: Peer;
  room: Room | undefined;
}

export interface Counts {
  ticks: number;
  busyMs: number;
  bytesSent: number;
  bytesReceived: number;
}

function count(sum: Counts, world: World): Counts {
  const { ticks, meanTickMs, bytesSent, bytesReceived } = world.stats;
  sum.ticks += ticks;
  sum.busyMs += ticks * meanTickMs;
  sum.bytesSent += bytesSent;
  sum.bytesReceived += bytesReceived;
  return sum;
}

/** What a service serves, seen the same way whether it is one world, many rooms or nothing. */
export class Hosted {
  readonly rooms: Rooms | undefined;
  peers = 0;
  /** Called when a player with an identity has been seated. */
  seated: ((identity: Identity) => void) | undefined;
  private readonly worlds = new Set<World>();
  /** A player may be in rooms of several types. The newest is last. */
  private readonly players = new Map<Identity, Seated[]>();
  /** Of the rooms that have ended, so that the totals never fall. */
  private readonly ended: Counts = { ticks: 0, busyMs: 0, bytesSent: 0, bytesReceived: 0 };
  private emptied: (() => void) | undefined;

  constructor(
    private readonly target: World | Rooms | undefined,
    report: Report,
  ) {
    if (target instanceof Rooms) {
      this.rooms = target;
      target.events.unheard = report;
      target.localRooms.made = (room) => this.follow(room.world, room);
      for (const room of target.local) if (room.world) this.follow(room.world, room);
    } else if (target) {
      target.reportUnheard(report);
      this.follow(target, undefined);
    }
  }

  /** Gives it this `authenticate` unless it has one, and returns whether it did. */
  restrict(authenticate: LoginOptions["authenticate"]): boolean {
    if (!(this.target instanceof Rooms)) return !!this.target?.admissions.restrict(authenticate);
    const { options } = this.target;
    if (options.authenticate) return false;
    options.authenticate = authenticate;
    return true;
  }

  find(identity: Identity): Seated | undefined {
    return this.players.get(identity)?.at(-1);
  }

  counts(): Counts {
    return [...this.worlds].reduce(count, { ...this.ended });
  }

  /** Resolves when its last room has ended, or a lone world's last peer has left. A saved one keeps its peers, and need not wait. */
  drain(): Promise<void> {
    if (this.rooms) return this.rooms.drain();
    return new Promise((resolve) => {
      this.emptied = resolve;
      if (this.peers === 0 || (this.target as World | undefined)?.savedParts.saving.keeper) resolve();
    });
  }

  private follow(world: World, room: Room | undefined): void {
    this.worlds.add(world);
    room?.onClose(() => this.worlds.delete(world) && count(this.ended, world));
    const present = new Set<Peer>();
    const join = (peer: Peer): void => {
      const { identity } = peer.session;
      if (present.has(peer)) return;
      present.add(peer);
      this.peers++;
      if (identity === undefined) return;
      this.players.set(identity, [...(this.players.get(identity) ?? []), { peer, room }]);
      this.seated?.(identity);
    };
    world.peers.forEach(join);
    world.on("join", join);
    // A save that is opened later brings peers that never join.
    if (!world.savedParts.beginning.begun) world.on("load", () => world.peers.forEach(join));
    const leave = (peer: Peer): void => {
      const { identity } = peer.session;
      if (!present.delete(peer)) return;
      if (--this.peers === 0) this.emptied?.();
      if (identity === undefined) return;
      const others = this.players.get(identity)?.filter((seat) => seat.peer !== peer) ?? [];
      if (others.length > 0) this.players.set(identity, others);
      else this.players.delete(identity);
    };
    world.on("leave", leave);
    // Those who are kept in a save never leave.
    room?.onClose(() => room.save && present.forEach(leave));
  }
}
