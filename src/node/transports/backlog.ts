import type { Writable } from "node:stream";

/**
 * Returns the function to call after each write, which destroys a socket whose reader has fallen too far behind. A first
 * state may have any size, so the burst that crosses `cap` is let through, and `cap` more after it.
 */
export function capBacklog(socket: Writable, cap: number): () => void {
  let ceiling = 0;
  return () => {
    if (socket.writableLength <= cap) {
      ceiling = 0;
    } else if (ceiling === 0) {
      ceiling = Infinity;
      setImmediate(() => {
        ceiling = socket.writableLength + cap;
      });
    } else if (socket.writableLength > ceiling) {
      socket.destroy();
    }
  };
}
