export interface Limits {
  /** The largest frame from a client. */
  messageBytes: number;
  /** The largest login, and how long a connection may take to log in. */
  loginBytes: number;
  loginMs: number;
  /** The length of a client's string or collection that has no `max`. */
  length: number;
  /** How deeply a client's value may nest. */
  depth: number;
  /** Entries of collections and members of structs, at any depth: in one value or packet of a client's, and in a second. */
  items: number;
  itemsPerSecond: number;
  /** How many of them one peer's writes and spawns may have added to the world. */
  storedItems: number;
  /** What one peer's messages, calls and writes may have sent to each other peer, averaged over ten seconds. */
  relayedBytesPerSecond: number;
  /** Fresh logins of one identity, and logins from one address that end within ten seconds. */
  loginsPerMinute: number;
  /** Objects that one send writes for peers which are joining or catching up. One such peer is always served. */
  catchUpObjects: number;
  /** Earlier values of collections, kept so that peers which are behind can be sent differences. */
  historyBytes: number;
  /** Unacknowledged frames and lists of objects, kept for all the peers that are behind or away. */
  backlogBytes: number;
  /** Peers, dropped ones included. This many logins, and a few more, may be under way besides. */
  peers: number;
  /** A peer is skipped while this much, or anything this old, is unacknowledged. */
  unackedBytes: number;
  unackedMs: number;
  /** A client's frames, messages and calls, averaged over five seconds. */
  perSecond: number;
  /** How long the other side may go without a sign of life. */
  silenceMs: number;
  /** How long a dropped peer may take to come back. With 0 it leaves at once. */
  resumeMs: number;
  /** How long closing a server waits for `leave` listeners that are async. */
  leaveMs: number;
  /** Unanswered requests and calls, in each direction. */
  pendingCalls: number;
  /** Messages and calls waiting to be sent to one peer, or by one client. */
  queuedBytes: number;
  /** The budget of each peer, unless `peer.bytesPerSecond` says otherwise. */
  bytesPerSecond: number;
}

/** A server sends nothing near this size in one piece, apart from its schema when that differs. */
export const SERVER_PACKET_BYTES = 16 * 1024 * 1024;

export const DEFAULT_LIMITS: Limits = {
  messageBytes: 64 * 1024,
  loginBytes: 8 * 1024,
  loginMs: 10_000,
  length: 4096,
  depth: 16,
  items: 16_384,
  itemsPerSecond: 32_768,
  storedItems: 131_072,
  relayedBytesPerSecond: 16 * 1024,
  loginsPerMinute: 30,
  catchUpObjects: 10_000,
  historyBytes: 64 * 1024 * 1024,
  backlogBytes: 128 * 1024 * 1024,
  peers: 10_000,
  unackedBytes: 1024 * 1024,
  unackedMs: 2000,
  perSecond: 500,
  silenceMs: 10_000,
  resumeMs: 30_000,
  leaveMs: 10_000,
  pendingCalls: 256,
  queuedBytes: 4 * 1024 * 1024,
  bytesPerSecond: Infinity,
};
