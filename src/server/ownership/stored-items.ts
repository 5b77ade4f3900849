import { itemsIn, type Snapshot } from "../../codec/snapshot.js";
import type { Field } from "../../schema/field.js";
import { StateMap } from "../../util/state-map.js";
import type { Peer } from "../peer.js";
import type { Peers } from "../peers/peers.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";

/** What one peer's writes and spawns have added to fields. */
class Account {
  total = 0;
  /** By object and field index. */
  readonly added = new Map<ServerObject, number[]>();
  /** The send at which it was last compared with the fields. */
  recountedAt = -Infinity;
}

/** Holds each peer to `limits.storedItems`. What the server has put in a field is not the peer's, though it may edit it. */
export class StoredItems {
  private readonly accounts = new StateMap<Peer, Account>(() => new Account());
  private readonly writers = new StateMap<ServerObject, Set<Account>>(() => new Set());

  constructor(
    objects: WorldObjects,
    peers: Peers,
    private readonly capturer: Capturer,
    readonly most: number,
  ) {
    objects.despawning.add((object) => {
      for (const account of this.writers.get(object) ?? []) {
        for (const items of account.added.get(object) ?? []) account.total -= items ?? 0;
        account.added.delete(object);
      }
    });
    peers.left.add((peer) => {
      const account = this.accounts.get(peer);
      if (account) for (const object of account.added.keys()) this.unlist(account, object);
    });
  }

  /** Whether a peer may add so many. */
  allows(peer: Peer, growth: number): boolean {
    if (growth <= 0) return true;
    const account = this.accounts.of(peer);
    if (account.total + growth > this.most) this.recount(account);
    return account.total + growth <= this.most;
  }

  /** A field has grown by a peer's doing, or with a number below 0, shrunk. */
  note(peer: Peer, object: ServerObject, { index }: Field, growth: number): void {
    if (growth === 0) return;
    const account = this.accounts.of(peer);
    const added = account.added.get(object) ?? [];
    const change = Math.max(growth, -(added[index] ?? 0));
    added[index] = (added[index] ?? 0) + change;
    account.total += change;
    account.added.set(object, added);
    this.writers.of(object).add(account);
  }

  /** Gives back what the game has removed meanwhile. It is done seldom, as it looks at every value. */
  private recount(account: Account): void {
    const { comparer, log, period } = this.capturer;
    const { sends } = log;
    if (sends < account.recountedAt + period) return;
    account.recountedAt = sends;
    account.total = 0;
    for (const [object, added] of account.added) {
      let sum = 0;
      added.forEach((items, index) => {
        const field = object.schema.fields[index];
        const value = comparer.field(object, field, object.table.gather(object.row, field) as Snapshot);
        added[index] = Math.min(items, itemsIn(value));
        sum += added[index];
      });
      account.total += sum;
      if (sum === 0) this.unlist(account, object);
    }
  }

  private unlist(account: Account, object: ServerObject): void {
    account.added.delete(object);
    this.writers.of(object).delete(account);
  }
}
