import { SyncError } from "../errors.js";

/** A reliable, ordered connection that carries whole messages. */
export interface Link {
  /** The link may keep the bytes: they are never written to again. */
  send(bytes: Uint8Array): void;
  close(): void;
  /** The bytes given to `message` may be a view that the link reuses. */
  listen(handlers: LinkHandlers): void;
  info?: LinkInfo;
  /** For a link that gathers arrivals: how long it has held the message that it is delivering. */
  readonly waitedMs?: number;
  /** For a link whose frames also go as datagrams. */
  readonly datagrams?: DatagramStats;
}

export interface DatagramStats {
  /** Whether datagrams get through both ways. */
  up: boolean;
  /** The part of the other side's recent datagrams that has not arrived, from 0 to 1. */
  loss: number;
  /** Since the link was opened. */
  bytesSent: number;
  bytesReceived: number;
}

export interface LinkHandlers {
  message(bytes: Uint8Array): void;
  close(): void;
  /** Something came that the link cannot pass on, and nothing follows. The listener may send a reason, and must close. */
  fail?(error: SyncError): void;
}

export interface LinkInfo {
  address?: string;
  headers?: Record<string, string>;
}

/** `redirect` is the URL of another process of the cluster, when that one has the client's room. */
export type Dial = (redirect?: string) => Link | Promise<Link>;

/** Marks a WebSocket as a game's, on an HTTP server that takes others too. */
export const SUBPROTOCOL = "synchronisable";

export function tooLarge(maxBytes: number, doubt = ""): SyncError {
  return new SyncError(
    "message-too-large",
    `A packet is over the ${maxBytes} bytes allowed (limits.messageBytes)${doubt}`,
  );
}
