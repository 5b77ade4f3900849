import { malformed } from "../../errors.js";

/** A WebRTC server's answer, and where it listens. Without an `address`, that is the host of the socket. */
export interface LaneAnswer {
  sdp: string;
  port: number;
  address?: string;
}

/** Neither side is told the other's addresses: a server would send to any that it was given. */
export function withoutCandidates(sdp: string): string {
  return sdp.replace(/^a=(candidate:|end-of-candidates).*\r?\n?/gm, "");
}

export function hostOf(url: string | URL): string {
  return new URL(url, globalThis.location?.href).hostname.replace(/^\[|\]$/g, "");
}

export function candidateFor(host: string, port: number): string {
  if (!/^[\w.:-]+$/.test(host) || !Number.isInteger(port)) malformed("an answer names no address");
  return `candidate:1 1 UDP 2122317823 ${host === "localhost" || host === "0.0.0.0" ? "127.0.0.1" : host} ${port} typ host`;
}
