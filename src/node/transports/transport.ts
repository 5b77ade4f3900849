import type { AddressInfo, Server, Socket } from "node:net";
import type { TlsOptions } from "node:tls";
import type { Link } from "../../transport/link.js";

/** How long a closing socket may take to deliver its last bytes. */
export const CLOSE_MS = 1000;

export type TransportName = "websocket" | "tcp" | "tunnel";

export interface SocketLimits {
  /** The largest packet that is read. */
  maxBytes: number;
  /** How much may wait in a socket's write buffer. */
  backlogBytes: number;
}

/** Plain data, so that a listener can be made on either thread. */
export interface ListenerConfig extends SocketLimits {
  transport: TransportName;
  port: number;
  host: string;
  path: string | undefined;
  origins: string[];
  tls: TlsOptions | undefined;
  /** How long a socket may take to become a link, and how many may be trying. */
  strangerMs: number;
  strangers: number;
}

/** Makes a server that is not listening yet, and that hands each socket on as a link once it has earned that. */
export type Transport = (config: ListenerConfig, admit: Admit) => Server;
export type Admit = (link: Link, socket: Socket) => void;

/** `closed` resolves when the link's socket is gone. */
export type Accept = (link: Link, closed: Promise<void>) => void;

export interface Listener {
  /** `null` while a server of the user's is not listening yet. */
  address(): AddressInfo | null;
  /** Takes no more links. */
  stop(): void;
  /** After `stop`: gives the links `CLOSE_MS` to finish, and resolves when every socket is gone. */
  close(): Promise<void>;
}
