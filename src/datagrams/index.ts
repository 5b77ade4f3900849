import type { Lane } from "../transport/datagrams/lane.js";
import { checkLaneFilters, type Datagrams } from "../transport/datagrams/options.js";
import { candidateFor, hostOf, type LaneAnswer, withoutCandidates } from "../transport/datagrams/sdp.js";
import { offeringLane } from "../transport/datagrams/signalling.js";
import { systemClock } from "../util/clock.js";

function laneOf(peer: RTCPeerConnection): Lane {
  const channel = peer.createDataChannel("frames", { negotiated: true, id: 0, ordered: false, maxRetransmits: 0 });
  channel.binaryType = "arraybuffer";
  return {
    send(bytes) {
      // Data channels have congestion control, and a datagram that waits is worth nothing.
      if (channel.readyState === "open" && channel.bufferedAmount === 0) channel.send(bytes as Uint8Array<ArrayBuffer>);
    },
    close: () => peer.close(),
    listen(handlers) {
      channel.onmessage = ({ data }) => typeof data === "string" || handlers.message(new Uint8Array(data));
      channel.onclose = () => handlers.close();
    },
  };
}

/** For `connect`: has frames race over a WebRTC data channel beside the socket. */
export const datagrams: Datagrams = (link, url, { filters, lane: wrap } = {}) => {
  checkLaneFilters(filters);
  return offeringLane(
    link,
    async () => {
      const peer = new RTCPeerConnection({ iceServers: [] });
      const lane = laneOf(peer);
      await peer.setLocalDescription(await peer.createOffer());
      return {
        lane: wrap?.(lane) ?? lane,
        offer: withoutCandidates(peer.localDescription?.sdp ?? ""),
        async answered(answer) {
          const { sdp, port, address }: LaneAnswer = JSON.parse(answer);
          await peer.setRemoteDescription({ type: "answer", sdp });
          await peer.addIceCandidate({ candidate: candidateFor(address ?? hostOf(url), port), sdpMLineIndex: 0 });
        },
      };
    },
    systemClock,
  );
};
