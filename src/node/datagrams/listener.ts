import { createSocket } from "node:dgram";
import { once } from "node:events";
import { isIP, isIPv6 } from "node:net";
import { checkKeys, checkOption, explain, SyncError } from "../../errors.js";
import type { AcceptLane, Lane } from "../../transport/datagrams/lane.js";
import { type LaneAnswer, withoutCandidates } from "../../transport/datagrams/sdp.js";
import { checkInstalled, checkThread, holdOpen, loadWebRtc, openPeer, type WebRtc } from "./webrtc.js";

export interface ServeDatagramOptions {
  /** The one UDP port of all peers and rooms. With 0 the system picks one. */
  port: number;
  /** What clients send to, where that is not the host in their URL, as behind a proxy. */
  address?: string;
}

export interface LaneListener {
  readonly port: number;
  readonly accept: AcceptLane;
  close(): void;
}

/** Those of this process, which the library would let a second server share. */
const portsInUse = new Set<number>();

export function checkDatagramOptions(options: ServeDatagramOptions): void {
  checkKeys("datagrams, such as { port: 8081 },", options, ["port", "address"]);
  const { port, address = "any" } = options;
  checkOption(Number.isInteger(port) && port >= 0 && port <= 65_535, "datagrams.port must be a port, or 0");
  checkOption(
    isIP(address) > 0 || /^[\w.-]+$/.test(address),
    "datagrams.address must be an IP address or a host's name, with no port",
  );
  checkThread();
  checkInstalled();
}

/** The library cannot pick a port itself. */
async function freePort(host: string): Promise<number> {
  const socket = createSocket(isIPv6(host) ? "udp6" : "udp4");
  await once(socket.bind(0, host), "listening");
  const { port } = socket.address();
  await new Promise<void>((resolve) => socket.close(resolve));
  return port;
}

/** Takes WebRTC data channels on one UDP port of `host`, which is an IP address. */
export async function listenForLanes(
  { port: wanted, address }: ServeDatagramOptions,
  host: string,
): Promise<LaneListener> {
  const library = await loadWebRtc();
  const failed = (cause: unknown): never => {
    throw new SyncError("listen-failed", `Could not listen on UDP ${host}:${wanted}: ${explain(cause)}`, { cause });
  };
  const port = wanted || (await freePort(host).catch(failed));
  if (portsInUse.has(port)) failed(new Error("another server of this process has it"));
  // A peer on a busy port would abort the process. This throws instead, and holds the port.
  const hold = async (): Promise<InstanceType<WebRtc["IceUdpMuxListener"]>> => {
    const listener = new library.IceUdpMuxListener(port, host);
    listener.onUnhandledStunRequest(() => {});
    return listener;
  };
  const release = holdOpen(library);
  const holder = await hold().catch((cause) => {
    release();
    return failed(cause);
  });
  portsInUse.add(port);
  const lanes = new Set<Lane>();
  let open = true;
  return {
    port,
    accept(offer) {
      checkOption(open, "The server has closed");
      const config = { enableIceUdpMux: true, bindAddress: host, portRangeBegin: port, portRangeEnd: port };
      const { peer, lane } = openPeer(library, config);
      try {
        peer.setRemoteDescription(dataOnly(offer), "offer");
        peer.setLocalDescription("answer");
      } catch (problem) {
        lane.close();
        throw problem;
      }
      lanes.add(lane);
      const answer: LaneAnswer = { sdp: withoutCandidates(peer.localDescription()?.sdp ?? ""), port, address };
      return {
        lane: { ...lane, close: () => void (lanes.delete(lane) && lane.close()) },
        answer: JSON.stringify(answer),
      };
    },
    close() {
      if (!open) return;
      open = false;
      for (const lane of lanes) lane.close();
      holder.stop();
      release();
      portsInUse.delete(port);
    },
  };
}

/** An offer made anew from the few values that a data channel needs, so that native code parses none of a client's text. */
function dataOnly(offer: string): string {
  const line = (pattern: RegExp): string => {
    const [found] = pattern.exec(offer) ?? [];
    checkOption(!!found, "An offer lacks a line");
    return found;
  };
  return [
    "v=0",
    "o=- 0 0 IN IP4 127.0.0.1",
    "s=-",
    "t=0 0",
    "a=group:BUNDLE 0",
    "m=application 9 UDP/DTLS/SCTP webrtc-datachannel",
    "c=IN IP4 0.0.0.0",
    "a=mid:0",
    "a=setup:actpass",
    "a=sctp-port:5000",
    line(/a=ice-ufrag:[\w+/]{4,64}/),
    line(/a=ice-pwd:[\w+/]{22,128}/),
    line(/a=fingerprint:sha-256 [\dA-F]{2}(:[\dA-F]{2}){31}/i),
    "",
  ].join("\r\n");
}
