import { createRequire } from "node:module";
import { isMainThread } from "node:worker_threads";
import type * as DataChannels from "node-datachannel";
import { checkOption, SyncError } from "../../errors.js";
import { DATAGRAM_BYTES, type Lane } from "../../transport/datagrams/lane.js";

export type WebRtc = typeof DataChannels;

/** A message that cannot leave within this is given up, and no more than `SEND_BUFFER_BYTES` wait. */
const LIFETIME_MS = 50;
const SEND_BUFFER_BYTES = 65_536;

/** Time for what has been closed to finish closing. */
const CLEAN_UP_MS = 100;

/**
 * The library lists each channel until its `onClosed` has run, and does not strike off one that is garbage collected.
 * `cleanup()` would then crash on it, so these are kept until then.
 */
const listed = new Set<DataChannels.DataChannel>();
let held = 0;
let loading: Promise<WebRtc> | undefined;

export function checkThread(): void {
  checkOption(isMainThread, "datagrams need the main thread, as node-datachannel crashes in a worker");
}

/** A missing package is the game's mistake, and would otherwise pass for a network without UDP. */
export function checkInstalled(): void {
  try {
    createRequire(import.meta.url).resolve("node-datachannel");
  } catch (cause) {
    throw new SyncError("bad-option", "datagrams need another package: npm install node-datachannel", { cause });
  }
}

export function loadWebRtc(): Promise<WebRtc> {
  loading ??= import("node-datachannel").then((library) => {
    library.setSctpSettings({ sendBufferSize: SEND_BUFFER_BYTES });
    return library;
  });
  return loading;
}

/**
 * Counts something of the library's as open, and returns what ends that. Once nothing is, its threads and callbacks are
 * freed, as they would keep the process alive. It starts them again when it needs to.
 */
function holdOpen(library: WebRtc): () => void {
  const cleanUp = (): void => {
    if (held > 0) return;
    library.cleanup();
    listed.clear();
  };
  held++;
  return () => {
    if (--held === 0) setTimeout(cleanUp, CLEAN_UP_MS).unref();
  };
}

/** Makes a peer connection with its one data channel. Closing the lane frees both. */
export function openPeer(
  library: WebRtc,
  config: Partial<DataChannels.RtcConfig>,
): { peer: DataChannels.PeerConnection; lane: Lane } {
  const peer = new library.PeerConnection("", {
    iceServers: [],
    disableAutoNegotiation: true,
    maxMessageSize: DATAGRAM_BYTES,
    ...config,
  });
  const release = holdOpen(library);
  let channel: DataChannels.DataChannel;
  try {
    channel = peer.createDataChannel("frames", {
      negotiated: true,
      id: 0,
      unordered: true,
      maxPacketLifeTime: LIFETIME_MS,
    });
  } catch (problem) {
    peer.close();
    release();
    throw problem;
  }
  listed.add(channel);
  channel.onClosed(() => listed.delete(channel));
  let open = true;
  const lane: Lane = {
    send(bytes) {
      try {
        // Data channels have congestion control, and a datagram that waits is worth nothing.
        if (open && channel.isOpen() && channel.bufferedAmount() === 0) channel.sendMessageBinary(bytes);
      } catch {
        // It has closed on its own thread since it was asked.
      }
    },
    close() {
      if (!open) return;
      open = false;
      channel.close();
      peer.close();
      release();
    },
    listen(handlers) {
      channel.onMessage(
        (data) => open && typeof data !== "string" && handlers.message(new Uint8Array(data as ArrayBuffer)),
      );
      peer.onStateChange((state) => open && (state === "failed" || state === "closed") && handlers.close());
    },
  };
  return { peer, lane };
}
