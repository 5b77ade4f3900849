import { defineField, type Members } from "../codec/apply.js";
import { type Capture, Unfit } from "../codec/codec.js";
import { equal, type Snapshot } from "../codec/snapshot.js";
import { any } from "../codec/types/any.js";
import type { Login } from "../protocol/handshake.js";
import type { Peer } from "../server/peer.js";
import type { Admission } from "../server/peers/login.js";
import type { Session } from "../server/peers/session.js";
import type { SavedParts } from "../server/saving/parts.js";
import type { Commit } from "./backends/storage.js";
import { digest } from "./digest.js";
import type { ValueReader } from "./format/read-value.js";
import type { Json, StoredPeer } from "./format/records.js";
import { storedValue } from "./format/write-value.js";
import { GoneIDs } from "./gone-ids.js";
import { savingCapture } from "./object-rows.js";
import { UnsavedValues } from "./unsaved-values.js";

/** One peer as it was at the last commit. */
interface Kept {
  /** What can be compared as it is, and its groups. */
  marks: unknown[];
  /** Its `auth`, view and budget, and the members of its `data`. */
  values: Map<string, Snapshot>;
  data: Map<string, Snapshot>;
}

/** Finds the peers that have changed, come or gone since the last commit, and knows those from before a restart again. */
export class PeerRows {
  readonly unsaved: UnsavedValues;
  private readonly kept = new Map<Peer, Kept>();
  private readonly capture: Capture;
  /** The peers that have yet to return, by their stand-in sessions and by each of their hashes. */
  private readonly restored = new WeakMap<Session, StoredPeer>();
  private readonly byDigest = new Map<string, Peer>();
  private lastChanged: Peer[] = [];
  private readonly gone = new GoneIDs();

  constructor(private readonly parts: SavedParts) {
    this.unsaved = new UnsavedValues(parts.problems);
    this.capture = savingCapture(parts);
    parts.peers.left.add((peer) => this.kept.delete(peer) && this.gone.add(peer.id));
    parts.peers.ended.add((session) => {
      const stored = this.restored.get(session);
      for (const hash of stored ? [...stored.tokens, stored.guest ?? ""] : []) this.byDigest.delete(hash);
    });
  }

  restore(stored: StoredPeer, resumeMs: number, reader: ValueReader): Peer {
    const { id, identity, guest, tokens, groups = [], seesAll = false } = stored;
    const auth = reader.value(stored.auth);
    const peer = this.parts.peers.restore(id, { auth, identity, guest: !!guest }, resumeMs);
    this.restored.set(peer.session, stored);
    // The rest are known by their identity.
    if (identity === undefined) for (const hash of guest ? [guest] : tokens) this.byDigest.set(hash, peer);
    this.kept.set(peer, { marks: [], values: new Map(), data: new Map() });
    Object.assign(peer, { auth, seesAll });
    for (const [name, value] of Object.entries(stored.data)) defineField(peer.data, name, reader.value(value));
    for (const name of groups) peer.groups.add(name);
    if (stored.bytesPerSecond !== undefined) peer.bytesPerSecond = reader.value(stored.bytesPerSecond) as number;
    return peer;
  }

  findReturning({ token }: Login, { identity, guest }: Admission): Peer | undefined {
    if (this.byDigest.size === 0 || (identity !== undefined && !guest)) return undefined;
    const peer = this.byDigest.get(digest(guest ? String(identity) : token));
    return peer && !!this.restored.get(peer.session)?.guest === !!guest ? peer : undefined;
  }

  takeChanges(): Pick<Required<Commit>, "peers" | "gonePeers"> {
    this.unsaved.beginComparison();
    this.lastChanged = [...this.parts.peers.members].filter((peer) => this.compare(peer));
    return { peers: this.lastChanged.map((peer) => [peer.id, this.textOf(peer)]), gonePeers: this.gone.take() };
  }

  /** The last changes may not have been stored. */
  retry(): void {
    for (const peer of this.lastChanged) this.kept.get(peer)?.marks.splice(0);
    this.gone.retry();
  }

  /** Returns whether it has changed. */
  private compare(peer: Peer): boolean {
    const kept = this.kept.get(peer) ?? { marks: [], values: new Map(), data: new Map() };
    this.kept.set(peer, kept);
    const { session, auth, view, chosenBudget } = peer;
    const marks = [session, session.tokens, peer.seesAll, ...peer.groups];
    const marked = marks.length !== kept.marks.length || marks.some((mark, i) => mark !== kept.marks[i]);
    kept.marks = marks;
    const values = this.update(peer, kept.values, { auth, view, bytesPerSecond: chosenBudget }, "peer");
    return this.update(peer, kept.data, peer.data, "peer.data") || values || marked;
  }

  /** Member by member, so that one which cannot be saved costs no other. */
  private update({ id }: Peer, kept: Map<string, Snapshot>, members: Members, holder: string): boolean {
    let changed = false;
    for (const name of kept.keys()) if (!Object.hasOwn(members, name)) changed = kept.delete(name);
    for (const [name, value] of Object.entries(members)) {
      try {
        const before = kept.get(name);
        const after = this.capture.run(any, value, before);
        changed ||= !kept.has(name) || !equal(before, after);
        kept.set(name, after);
      } catch (problem) {
        // The usual advice is to give it a type, which these cannot have.
        const advice =
          problem instanceof Unfit &&
          problem.problem.replace(/, which needs a type.*/, ", and can hold only plain data");
        const label = `${holder}.${name}`;
        this.unsaved.add(id, label, label, advice ? new Unfit("wrong-type", advice) : problem);
      }
    }
    return changed;
  }

  private textOf(peer: Peer): string {
    const { values, data } = this.kept.get(peer) as Kept;
    const { admission, tokens } = peer.session;
    const restored = this.restored.get(peer.session);
    const jsonOf = (name: string): Json | undefined =>
      values.get(name) == null ? undefined : storedValue(values.get(name));
    const stored: Omit<StoredPeer, "id"> = {
      identity: peer.identity,
      guest: restored?.guest ?? (admission.guest ? digest(String(admission.identity)) : undefined),
      tokens: restored?.tokens ?? tokens.map(digest),
      auth: jsonOf("auth"),
      data: Object.fromEntries(Array.from(data, ([name, value]) => [name, storedValue(value)])),
      view: jsonOf("view"),
      groups: peer.groups.size > 0 ? [...peer.groups] : undefined,
      seesAll: peer.seesAll || undefined,
      bytesPerSecond: jsonOf("bytesPerSecond"),
    };
    return JSON.stringify(stored);
  }
}
