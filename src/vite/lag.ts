import type { Filter } from "../transport/filter.js";

export interface Lag {
  /** Added to the round trip, half each way. */
  lagMs?: number;
  /** Up to this much more, at random. Order is kept. */
  jitterMs?: number;
}

export function lagging({ lagMs = 0, jitterMs = 0 }: Lag): Filter {
  const makeWay = (): ((run: () => void) => void) => {
    const queue: { due: boolean; run(): void }[] = [];
    return (run) => {
      const packet = { due: false, run };
      const arrive = (): void => {
        packet.due = true;
        while (queue[0]?.due) queue.shift()?.run();
      };
      queue.push(packet);
      setTimeout(arrive, (lagMs + Math.random() * jitterMs) / 2);
    };
  };
  return (link) => {
    const [down, up] = [makeWay(), makeWay()];
    return {
      info: link.info,
      send: (bytes) => down(() => link.send(bytes)),
      close: () => down(() => link.close()),
      listen: (handlers) =>
        link.listen({
          message(bytes) {
            // The link may reuse its bytes.
            const kept = new Uint8Array(bytes);
            up(() => handlers.message(kept));
          },
          close: () => up(() => handlers.close()),
          fail: (error) => up(() => handlers.fail?.(error)),
        }),
    };
  };
}
