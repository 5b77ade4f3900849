import type { IncomingHttpHeaders } from "node:http";
import type { Server } from "node:net";
import { checkOption } from "../../errors.js";

function isLoopback(host: string): boolean {
  return /^(localhost|.+\.localhost|(::ffff:)?127(\.\d{1,3}){3}|\[?::1\]?)$/.test(host);
}

export function isBoundToLoopback(server: Pick<Server, "address">): boolean {
  const address = server.address();
  return typeof address === "object" && address !== null && isLoopback(address.address);
}

function parse(url: string): URL | undefined {
  return URL.canParse(url) ? new URL(url) : undefined;
}

export function checkOrigins(origins: string[]): void {
  checkOption(Array.isArray(origins), 'origins must be a list, such as ["https://example.com"]');
  for (const origin of origins) {
    checkOption(origin === "*" || !!parse(origin)?.host, `"${origin}" is not an origin such as https://example.com`);
  }
}

/** Browsers let any page open a socket to any server, with the player's cookies, so the server has to check. */
export function acceptsOrigin(
  { origin, host }: IncomingHttpHeaders,
  origins: string[],
  boundToLoopback: boolean,
): boolean {
  if (origin === undefined || origins.includes("*")) return true;
  const page = parse(origin);
  if (!page) return false;
  if (origins.map(parse).some((listed) => listed?.protocol === page.protocol && listed.host === page.host)) return true;
  const dialled = parse(`http://${host}`)?.hostname;
  // Redirects and tickets lead a page on localhost to `server.url`, which may name the address.
  if (page.hostname === "localhost" && dialled === "127.0.0.1") return true;
  // A hostile name that resolves to 127.0.0.1 would match its own Host header.
  return page.hostname === dialled && (!boundToLoopback || isLoopback(page.hostname));
}
