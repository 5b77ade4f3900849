/** A reliable, ordered connection that carries whole messages. */
export interface Link {
  /** The link may keep the bytes: they are never written to again. */
  send(bytes: Uint8Array): void;
  close(): void;
  /** The bytes given to `message` may be a view that the link reuses. */
  listen(handlers: LinkHandlers): void;
  info?: LinkInfo;
}

export interface LinkHandlers {
  message(bytes: Uint8Array): void;
  close(): void;
}

export interface LinkInfo {
  address?: string;
  headers?: Record<string, string>;
}

/** `redirect` is the URL of another process of the cluster, when that one has the client's room. */
export type Dial = (redirect?: string) => Link | Promise<Link>;
