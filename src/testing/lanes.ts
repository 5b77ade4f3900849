import type { AcceptLane, DialLane, Lane } from "../transport/datagrams/lane.js";
import type { LinkHandlers } from "../transport/link.js";
import type { Clock } from "../util/clock.js";

/** What a lane needs of a simulated network. */
export interface Medium {
  readonly clock: Clock;
  readonly loss: number;
  readonly duplicate: number;
  readonly damage: number;
  random(): number;
  happens(part: number): boolean;
  travelMs(): number;
}

/** Both ends of the datagram lanes beside one simulated link. */
export function simulatedLanes(
  medium: Medium,
  isBlocked: (way: "up" | "down") => boolean,
): { dial: DialLane; accept: AcceptLane } {
  const offered = new Map<string, Lane>();
  let offers = 0;

  function makePair(): [client: Lane, server: Lane] {
    const receivers: { up?: LinkHandlers; down?: LinkHandlers } = {};
    const end = (outgoing: "up" | "down", incoming: "up" | "down"): Lane => ({
      send(bytes) {
        for (let copies = medium.happens(medium.duplicate) ? 2 : 1; copies > 0; copies--) {
          if (isBlocked(outgoing) || medium.happens(medium.loss)) continue;
          const copy = bytes.slice();
          if (medium.happens(medium.damage))
            copy[Math.floor(medium.random() * copy.length)] ^= 1 + Math.floor(medium.random() * 255);
          medium.clock.after(medium.travelMs(), () => isBlocked(outgoing) || receivers[outgoing]?.message(copy));
        }
      },
      close() {
        receivers[incoming] = undefined;
      },
      listen(handlers) {
        receivers[incoming] = handlers;
      },
    });
    return [end("up", "down"), end("down", "up")];
  }

  return {
    async dial() {
      const [lane, other] = makePair();
      const offer = String(++offers);
      offered.set(offer, other);
      return { lane, offer, answered() {} };
    },
    accept(offer) {
      const lane = offered.get(offer) as Lane;
      offered.delete(offer);
      return { lane, answer: "" };
    },
  };
}
