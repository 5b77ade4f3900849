import type { Link } from "synchronisable";

export interface Conditions {
  /** Added to the round trip, half each way. */
  latencyMs: number;
  /** Up to this much more, again half each way. */
  jitterMs: number;
  /** Of the packets in each direction. */
  lossPercent: number;
  /** Without, the lane drops everything, and the socket carries the game alone. */
  datagrams: boolean;
}

/** One direction of a link. It calls `deliver` when the packet arrives. */
type Path = (deliver: () => void) => void;

/** What TCP takes to notice a loss, on top of the round trip that repairs it. */
const NOTICE_MS = 40;

/** Makes a socket as bad as `conditions` says at each moment. */
export function slowLink(link: Link, conditions: Conditions): Link {
  const up = stream(conditions);
  const down = stream(conditions);
  return {
    send: (bytes) => up(() => link.send(bytes)),
    close: () => up(() => link.close()),
    listen: (handlers) =>
      link.listen({
        message(bytes: Uint8Array): void {
          // The link may reuse its bytes.
          const kept = bytes.slice();
          down(() => handlers.message(kept));
        },
        close: () => down(() => handlers.close()),
      }),
  };
}

/** The same for a lane of datagrams: a lost packet is gone, and a late one is overtaken. */
export function slowLane(lane: Link, conditions: Conditions): Link {
  const carry = (bytes: Uint8Array, deliver: (bytes: Uint8Array) => void): void => {
    if (!conditions.datagrams || isLost(conditions)) return;
    const kept = bytes.slice();
    after(oneWayMs(conditions), () => deliver(kept));
  };
  return {
    send: (bytes) => carry(bytes, (kept) => lane.send(kept)),
    close: () => lane.close(),
    listen: (handlers) =>
      lane.listen({
        message: (bytes) => carry(bytes, (kept) => handlers.message(kept)),
        close: () => handlers.close(),
      }),
  };
}

/** As on TCP nothing overtakes: a late or lost packet holds up those behind it. */
function stream(conditions: Conditions): Path {
  const queue: { due: boolean; deliver(): void }[] = [];
  return (deliver: () => void): void => {
    const packet = { due: false, deliver };
    queue.push(packet);
    const repairMs = isLost(conditions) ? conditions.latencyMs + NOTICE_MS : 0;
    after(oneWayMs(conditions) + repairMs, () => {
      packet.due = true;
      while (queue[0]?.due) queue.shift()?.deliver();
    });
  };
}

function isLost({ lossPercent }: Conditions): boolean {
  return Math.random() * 100 < lossPercent;
}

function oneWayMs({ latencyMs, jitterMs }: Conditions): number {
  return (latencyMs + Math.random() * jitterMs) / 2;
}

function after(delayMs: number, run: () => void): void {
  if (delayMs > 0) setTimeout(run, delayMs);
  else run();
}
