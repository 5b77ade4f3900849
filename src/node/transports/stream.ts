import type { Socket } from "node:net";
import { type Link, type LinkInfo, tooLarge } from "../../transport/link.js";
import { asProtocolError } from "../../transport/packet.js";
import { capBacklog } from "./backlog.js";
import { PacketReader } from "./framing.js";
import { CLOSE_MS, type SocketLimits } from "./transport.js";

/** On a byte stream, each packet follows its length: 32 bits, big-endian. */
const PREFIX_BYTES = 4;

function withLength(bytes: Uint8Array): Buffer {
  const framed = Buffer.allocUnsafe(PREFIX_BYTES + bytes.length);
  framed.writeUInt32BE(bytes.length);
  framed.set(bytes, PREFIX_BYTES);
  return framed;
}

/** Ends a socket. It reads on meanwhile, as closing with unread bytes would reset it and lose the last ones sent. */
export function hangUp(socket: Socket): void {
  if (socket.destroyed) return;
  const timer = setTimeout(() => socket.destroy(), CLOSE_MS);
  socket.once("close", () => clearTimeout(timer));
  socket.end().resume();
}

/** A link over a TCP or TLS socket. */
export function streamLink(socket: Socket, { maxBytes, backlogBytes }: SocketLimits, info?: LinkInfo): Link {
  const checkBacklog = capBacklog(socket, backlogBytes);
  let open = true;
  const close = (): void => {
    if (open) hangUp(socket);
    open = false;
  };
  socket.setNoDelay(true).on("error", () => {});
  // Node answers with an end of its own, which would wait for ever behind bytes that are not being read.
  socket.once("end", close);
  return {
    info,
    close,
    send(bytes) {
      if (!socket.writable) return;
      socket.write(withLength(bytes));
      checkBacklog();
    },
    listen(handlers) {
      if (socket.closed) return handlers.close();
      const reader = new PacketReader(PREFIX_BYTES, (prefix) => {
        if (prefix.readUInt32BE() > maxBytes) throw tooLarge(maxBytes, ", or the other side uses another transport");
        return PREFIX_BYTES + prefix.readUInt32BE();
      });
      const read = (chunk: Buffer): void => {
        if (!open) return;
        try {
          for (const packet of reader.read(chunk)) if (open) handlers.message(packet.subarray(PREFIX_BYTES));
        } catch (problem) {
          socket.off("data", read);
          if (handlers.fail) handlers.fail(asProtocolError(problem));
          else close();
        }
      };
      socket.once("close", () => handlers.close());
      socket.on("data", read).resume();
    },
  };
}
