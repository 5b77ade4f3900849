import { createSocket } from "node:dgram";
import { once } from "node:events";
import { isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { RtcConfig } from "node-datachannel";
import { explain, SyncError } from "../../errors.js";
import { openPeer, type WebRtc } from "./webrtc.js";

export interface HeldPort {
  readonly port: number;
  /** Puts a peer on it. */
  readonly config: Partial<RtcConfig>;
  /** Resolves when the port is free, which needs its other peers closed first. */
  release(): Promise<void>;
}

/** The library closes its socket on a thread of its own, and does not say when. */
const RELEASE_POLL_MS = 5;
const RELEASE_POLLS = 200;

/** Those of this process, which the library would let a second server share. */
const portsInUse = new Set<number>();

/** Binds and lets go. Gives the port, which the system picks for 0, or rejects if it is busy. */
async function tryPort(host: string, port: number): Promise<number> {
  const socket = createSocket(isIPv6(host) ? "udp6" : "udp4");
  try {
    await once(socket.bind({ port, address: host, exclusive: true }), "listening");
    return socket.address().port;
  } finally {
    await once(socket.close(), "close");
  }
}

/**
 * Keeps a UDP port bound while no player is on it, as answering an offer on a busy port would abort the process. A peer
 * that makes an offer for nobody holds it, and throws instead. The library's `IceUdpMuxListener` is no use here: its
 * `stop()` reads an uninitialised flag, and at random leaves the port bound with a callback into freed memory.
 */
export async function holdPort(library: WebRtc, host: string, wanted: number): Promise<HeldPort> {
  try {
    const port = await tryPort(host, wanted);
    if (portsInUse.has(port)) throw new Error("another server of this process has it");
    const config = { enableIceUdpMux: true, bindAddress: host, portRangeBegin: port, portRangeEnd: port };
    const { lane } = openPeer(library, { ...config, disableAutoNegotiation: false });
    portsInUse.add(port);
    const release = async (): Promise<void> => {
      lane.close();
      for (let polls = 0; polls < RELEASE_POLLS && !(await tryPort(host, port).catch(() => 0)); polls++)
        await sleep(RELEASE_POLL_MS);
      portsInUse.delete(port);
    };
    return { port, config, release };
  } catch (cause) {
    throw new SyncError("listen-failed", `Could not listen on UDP ${host}:${wanted}: ${explain(cause)}`, { cause });
  }
}
