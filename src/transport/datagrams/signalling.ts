import { type Clock, Timer } from "../../util/clock.js";
import { RateLimit } from "../../util/rate-limit.js";
import type { Link } from "../link.js";
import type { AcceptLane, DialLane } from "./lane.js";
import { RacingLink } from "./racing-link.js";

/** A client whose lane has been down this long offers a new one. The wait doubles with each that does not come up. */
const FIRST_RETRY_MS = 8000;
const LONGEST_RETRY_MS = 120_000;
/** A server takes no more offers than these from one link, and none longer, as each costs a handshake. */
const OFFERS_PER_SECOND = 0.2;
const OFFERS_AT_ONCE = 3;
const LONGEST_OFFER = 4096;
/** Asks whether the server takes lanes. Any answer says that it does. */
const ASK = "?";

/** A client's end. Once it has logged in and heard that the server takes lanes, it offers one, and again for as long as that stays down. Nothing waits for it. */
export function offeringLane(socket: Link, dial: DialLane, clock: Clock): Link {
  const link = new RacingLink(socket, clock);
  let answered: ((answer: string) => unknown) | undefined;
  let retryMs = FIRST_RETRY_MS;
  let wasUp = false;
  // Whatever goes wrong with the lane, the game goes on over the socket.
  const giveUp = (): void => link.setLane(null);
  const offer = async (): Promise<void> => {
    const attempt = await dial();
    answered = attempt.answered;
    link.setLane(attempt.lane);
    link.sendSignal(attempt.offer);
  };
  const timer = new Timer(clock, () => {
    const { up } = link.datagrams;
    if (!up && !wasUp) offer().catch(giveUp);
    timer.start(up ? FIRST_RETRY_MS / 2 : retryMs);
    retryMs = up || wasUp ? FIRST_RETRY_MS : Math.min(2 * retryMs, LONGEST_RETRY_MS);
    wasUp = up;
  });
  link.signalling = {
    welcomed: () => link.sendSignal(ASK),
    signal(answer) {
      if (!timer.running) timer.start(0);
      const take = answered;
      answered = undefined;
      (async () => take?.(answer))().catch(giveUp);
      return false;
    },
    closed: () => timer.stop(),
  };
  return link;
}

/** A server's end. Only a client that it has welcomed can open a lane. It may send twice `perSecond` in datagrams. */
export function acceptingLane(socket: Link, accept: AcceptLane, clock: Clock, perSecond: number): Link {
  const link = new RacingLink(socket, clock, 2 * perSecond);
  const offers = new RateLimit(OFFERS_PER_SECOND, OFFERS_AT_ONCE, clock.now());
  let isWelcome = false;
  link.signalling = {
    welcoming() {
      isWelcome = true;
    },
    signal(offer) {
      if (!isWelcome || offer.length > LONGEST_OFFER || !offers.take(1, clock.now())) return true;
      if (offer === ASK) {
        link.sendSignal("");
        return true;
      }
      link.setLane(null);
      try {
        const { lane, answer } = accept(offer);
        link.sendSignal(answer);
        link.setLane(lane);
      } catch {
        // An offer that cannot be used gets no answer, and the game goes on over the socket.
      }
      return true;
    },
  };
  return link;
}
