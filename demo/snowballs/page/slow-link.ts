import type { Link } from "synchronisable";

export interface Conditions {
  /** Added to the round trip, half each way. */
  latencyMs: number;
  /** Up to this much more, again half each way. */
  jitterMs: number;
}

/** Makes a link as slow as `conditions` says at each moment. */
export function slowLink(link: Link, conditions: Conditions): Link {
  const up = lane(conditions);
  const down = lane(conditions);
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

/** One direction. As on TCP nothing overtakes: a late packet holds up those behind it. */
function lane(conditions: Conditions): (deliver: () => void) => void {
  const queue: { due: boolean; deliver(): void }[] = [];
  return (deliver: () => void): void => {
    const packet = { due: false, deliver };
    const arrive = (): void => {
      packet.due = true;
      while (queue[0]?.due) queue.shift()?.deliver();
    };
    queue.push(packet);
    const delayMs = (conditions.latencyMs + Math.random() * conditions.jitterMs) / 2;
    if (delayMs > 0) setTimeout(arrive, delayMs);
    else arrive();
  };
}
