import { BitReader } from "../codec/bit-reader.js";
import { openFrame } from "../transport/channel.js";
import type { Link } from "../transport/link.js";
import { Packet } from "../transport/packet.js";
import { PartialFrame } from "../transport/parts.js";

const reader = new BitReader();

function headerOf(frame: Uint8Array): Uint8Array {
  openFrame(reader, frame);
  return frame.subarray(0, frame.length - reader.remaining / 8);
}

/**
 * A link that hands on only the header of each frame that begins while `skims()` is true. Its client has nothing to
 * decode, and still acknowledges and answers pings, so the server treats it as any other. `count` is given the size of
 * every packet as it really arrived.
 */
export function lightLink(link: Link, skims: () => boolean, count: (bytes: number) => void): Link {
  /** While the parts of a large frame arrive: whether it is skimmed, and if so what there is of it. */
  let skimmed: PartialFrame | null = null;
  const filter = (bytes: Uint8Array): Uint8Array | null => {
    const kind = bytes[0];
    if (kind === Packet.frame) return skims() ? headerOf(bytes) : bytes;
    if (kind === Packet.firstPart) skimmed = skims() ? new PartialFrame() : null;
    if (!skimmed || (kind !== Packet.part && kind !== Packet.firstPart)) return bytes;
    const whole = skimmed.add(bytes);
    return whole ? headerOf(whole) : null;
  };
  return {
    send: (bytes) => link.send(bytes),
    close: () => link.close(),
    listen(handlers) {
      link.listen({
        close: () => handlers.close(),
        message(bytes) {
          count(bytes.length);
          const kept = filter(bytes);
          if (kept) handlers.message(kept);
        },
      });
    },
  };
}
