// The server's side of datagrams, for the demos that use them.
import { createRequire } from "node:module";
import { wholeNumber } from "./site.js";

/** The `datagrams` option of `serve`. There is none with `DATAGRAMS=0`, or without the package that it needs. */
export function chooseDatagrams(): { port: number } | undefined {
  const port = wholeNumber("UDP_PORT", 0, 65_535);
  return wholeNumber("DATAGRAMS", 1, 1) === 1 && isInstalled("node-datachannel") ? { port } : undefined;
}

/** A line for the demo's greeting. */
export function describeDatagrams(port: number | undefined): string {
  return port
    ? `Datagrams use UDP port ${port}.`
    : "Datagrams are off: DATAGRAMS is 0, or node-datachannel is missing.";
}

function isInstalled(name: string): boolean {
  try {
    createRequire(import.meta.url).resolve(name);
    return true;
  } catch {
    return false;
  }
}
