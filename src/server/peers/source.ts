import type { LinkInfo } from "../../transport/link.js";

/** Loopback, private, link-local and carrier addresses, which stand for a proxy as often as for a player. */
const PRIVATE =
  /^(127\.|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|169\.254\.|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.|::1$|f[cd]..:|fe80:)/;

function networkOf(ipv6: string): string {
  const [head, tail = []] = ipv6.split("::").map((part) => (part ? part.split(":") : []));
  const zeros = Array(Math.max(8 - head.length - tail.length, 0)).fill("0");
  return [...head, ...zeros, ...tail].slice(0, 4).join(":");
}

/**
 * Where a link comes from, as far as that can be told: its public address, or behind a proxy the last public one that
 * `X-Forwarded-For` names. An IPv6 address counts by its first 64 bits, as one machine has them all.
 */
export function sourceOf({ address = "", headers }: LinkInfo): string | undefined {
  const hops = [...(headers?.["x-forwarded-for"]?.split(",") ?? []), address];
  for (const hop of hops.reverse()) {
    const ip = hop
      .trim()
      .toLowerCase()
      .replace(/^::ffff:/, "");
    if (PRIVATE.test(ip)) continue;
    // Some proxies add the port.
    const [, four] = /^(\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?$/.exec(ip) ?? [];
    const [, six] = /^\[?([\da-f]{0,4}(?::[\da-f]{0,4}){2,7})(?:\].*)?$/.exec(ip) ?? [];
    return four ?? (six && networkOf(six));
  }
  return undefined;
}
