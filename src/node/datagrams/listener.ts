import { isIP } from "node:net";
import { checkKeys, checkOption } from "../../errors.js";
import type { AcceptLane, Lane } from "../../transport/datagrams/lane.js";
import { type LaneAnswer, withoutCandidates } from "../../transport/datagrams/sdp.js";
import { holdPort } from "./port.js";
import { checkInstalled, checkThread, loadWebRtc, openPeer } from "./webrtc.js";

export interface ServeDatagramOptions {
  /** The one UDP port of all peers and rooms. With 0 the system picks one. */
  port: number;
  /** What clients send to, where that is not the host in their URL, as behind a proxy. */
  address?: string;
}

export interface LaneListener {
  readonly port: number;
  readonly accept: AcceptLane;
  /** Resolves when the port is free. */
  close(): Promise<void>;
}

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

/** Takes WebRTC data channels on one UDP port of `host`, which is an IP address. */
export async function listenForLanes(
  { port: wanted, address }: ServeDatagramOptions,
  host: string,
): Promise<LaneListener> {
  const library = await loadWebRtc();
  const { port, config, release } = await holdPort(library, host, wanted);
  const lanes = new Set<Lane>();
  let open = true;
  return {
    port,
    accept(offer) {
      checkOption(open, "The server has closed");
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
      open = false;
      for (const lane of lanes) lane.close();
      return release();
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
