import { checkOption } from "../errors.js";
import type { Dial, Link, LinkHandlers } from "../transport/link.js";
import type { World } from "./world.js";

/** One direction of a link. `null` stands for the close. */
interface Pipe {
  send(bytes: Uint8Array | null): void;
  listen(handlers: LinkHandlers): void;
}

function pipe(): Pipe {
  let closed = false;
  let listen!: Pipe["listen"];
  // Reactions run in order, wait for a listener, and never interrupt the sender's tick.
  const listener = new Promise<LinkHandlers>((resolve) => {
    listen = resolve;
  });
  return {
    listen,
    send(bytes) {
      if (closed) return;
      closed = !bytes;
      void listener.then((handlers) => (bytes ? handlers.message(bytes) : handlers.close()));
    },
  };
}

function end(outgoing: Pipe, incoming: Pipe): Link {
  return { info: { address: "local" }, send: outgoing.send, close: () => outgoing.send(null), listen: incoming.listen };
}

/** Reaches a world in the same page or process: `new Client({ classes, dial: localDial(world) })`. */
export function localDial(world: World): Dial {
  checkOption(typeof world?.accept === "function", "localDial needs a World");
  return () => {
    const [up, down] = [pipe(), pipe()];
    world.accept(end(down, up));
    return end(up, down);
  };
}
