import { callbackFailed } from "../errors.js";
import type { Field } from "../schema/field.js";
import type { Audience } from "../schema/synchronisable.js";
import { isYes } from "./audience.js";
import type { Entry } from "./entry.js";
import { IndexList } from "./index-list.js";
import type { Ledger } from "./ledger.js";
import type { Peer } from "./peer.js";
import type { Problems } from "./problems.js";

/**
 * Decides who sees what. Objects that every peer has always seen are *common*, and peers in step share one encoding of
 * them. The rest are *personal*, and are worked out for each peer.
 */
export class Visibility {
  /** In order of spawning. `commonVersion` counts its changes. */
  readonly common = new IndexList();
  commonVersion = 0;
  private commonIsStale = false;
  /** Personal objects that someone besides their owner may see. */
  private readonly asked = new Set<Entry>();
  private readonly personal = new IndexList();

  constructor(
    readonly peers: ReadonlySet<Peer>,
    private readonly ledger: Ledger,
    private readonly problems: Problems,
  ) {}

  add(entry: Entry): void {
    entry.common = entry.audience === "everyone";
    if (entry.common) {
      this.common.push(entry.index);
      this.commonVersion++;
    }
    this.reconsider(entry);
  }

  /** Call it when an object's audience or owner has changed. */
  reconsider(entry: Entry): void {
    if (entry.audience !== "everyone") this.leaveCommon(entry);
    if (entry.common) return;
    if (entry.audience === "owner" && entry.ownedBy !== "everyone") this.asked.delete(entry);
    else this.asked.add(entry);
  }

  /** Notes who can see an object that is being despawned, as only they get its last values. */
  remove(entry: Entry): void {
    const { schema } = entry;
    if (!entry.common || schema.restricted.length > 0 || schema.guarded) {
      entry.witnesses = new Map();
      for (const peer of this.peers) {
        const { knowledge, mailbag } = peer.connection;
        const concerned =
          knowledge.knows(entry) || entry.calledAt > this.ledger.tick || (entry.calledAt > 0 && mailbag.hasCalls);
        if (!concerned || !this.sees(peer, entry)) continue;
        entry.witnesses.set(
          peer,
          schema.fields.map((field) => this.seesField(peer, entry, field)),
        );
      }
    }
    this.leaveCommon(entry);
    this.asked.delete(entry);
  }

  /** Has the next frame to each of an object's owners look at its restricted and writable fields. */
  tellOwners(entry: Entry): void {
    if (entry.schema.restricted.length === 0 && entry.schema.writable.length === 0) return;
    if (entry.ownedBy !== "everyone") entry.ownedBy?.connection.knowledge.review(entry);
    else for (const peer of this.peers) peer.connection.knowledge.review(entry);
  }

  beginSend(): void {
    if (!this.commonIsStale) return;
    const { common, ledger } = this;
    let kept = 0;
    for (let i = 0; i < common.count; i++)
      if (ledger.entry(common.items[i]).common) common.items[kept++] = common.items[i];
    common.count = kept;
    this.commonIsStale = false;
  }

  /** The personal objects that a peer sees now. The list is reused. */
  personalFor(peer: Peer): IndexList {
    const { personal } = this;
    personal.count = 0;
    for (const entry of this.asked) if (this.sees(peer, entry)) personal.push(entry.index);
    for (const entry of peer.connection.owned) if (entry.audience === "owner") personal.push(entry.index);
    return personal;
  }

  sees(peer: Peer, entry: Entry): boolean {
    return entry.alive ? this.admits(entry.audience, peer, entry) : (entry.witnesses?.has(peer) ?? true);
  }

  seesField(peer: Peer, entry: Entry, field: Field): boolean {
    if (entry.alive) return this.admits(field.audience, peer, entry, field);
    return entry.witnesses
      ? entry.witnesses.get(peer)?.[field.index] === true
      : field.audience === "everyone" || entry.isOwnedBy(peer);
  }

  admits(audience: Audience, peer: Peer, entry: Entry, member?: { label: string }): boolean {
    if (typeof audience !== "function") return audience === "everyone" || entry.isOwnedBy(peer);
    try {
      return isYes(audience(peer, entry.object));
    } catch (cause) {
      const what = `The audience of ${member?.label ?? `a ${entry.schema.name}`}`;
      this.problems.once(member ?? entry.schema, "audience", () => callbackFailed(what, cause));
      return false;
    }
  }

  private leaveCommon(entry: Entry): void {
    if (!entry.common) return;
    entry.common = false;
    this.commonIsStale = true;
    this.commonVersion++;
  }
}
