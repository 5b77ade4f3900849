import { isIP } from "node:net";
import { checkOption, SyncError } from "../../errors.js";

export interface RedisAddress {
  /** For errors. Never the whole URL, which may hold a password. */
  label: string;
  socket: { host: string; port: number } & ({ tls: false } | { tls: true; servername: string | undefined });
  login: { username: string | undefined; password: string | undefined; database: number };
}

function decode(text: string): string | undefined {
  try {
    return decodeURIComponent(text) || undefined;
  } catch {
    throw new SyncError("bad-option", "The user and password of a Redis URL are percent-encoded: write % as %25");
  }
}

/** Given the URL itself, the `redis` package sends no server name, and looks an IPv6 address up as a name. */
export function parseRedisUrl(text: string): RedisAddress {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  checkOption(
    !!url?.hostname && /^rediss?:$/.test(url.protocol) && /^\/?\d*$/.test(url.pathname),
    "redisStore takes a URL such as redis://localhost:6379, whose path may be the number of a database",
  );
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port || 6379);
  const servername = isIP(host) ? undefined : host;
  return {
    label: url.host,
    socket: url.protocol === "rediss:" ? { host, port, tls: true, servername } : { host, port, tls: false },
    login: { username: decode(url.username), password: decode(url.password), database: Number(url.pathname.slice(1)) },
  };
}
