import { lookup } from "node:dns/promises";
import { checkLaneFilters, type Datagrams } from "../../transport/datagrams/options.js";
import { candidateFor, hostOf, type LaneAnswer, withoutCandidates } from "../../transport/datagrams/sdp.js";
import { offeringLane } from "../../transport/datagrams/signalling.js";
import { systemClock } from "../../util/clock.js";
import { checkInstalled, checkThread, loadWebRtc, openPeer } from "./webrtc.js";

/** For `connect`: has frames race over a WebRTC data channel beside the socket. */
export const datagrams: Datagrams = (link, url, { filters, lane: wrap } = {}) => {
  checkLaneFilters(filters);
  checkThread();
  checkInstalled();
  return offeringLane(
    link,
    async () => {
      const { peer, lane } = openPeer(await loadWebRtc(), {});
      peer.setLocalDescription("offer");
      return {
        lane: wrap?.(lane) ?? lane,
        offer: withoutCandidates(peer.localDescription()?.sdp ?? ""),
        async answered(answer) {
          const { sdp, port, address = hostOf(url) }: LaneAnswer = JSON.parse(answer);
          const host = address === "localhost" ? address : (await lookup(address)).address;
          peer.setRemoteDescription(sdp, "answer");
          peer.addRemoteCandidate(candidateFor(host, port), "0");
        },
      };
    },
    systemClock,
  );
};
