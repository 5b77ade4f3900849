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
