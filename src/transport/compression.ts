import { checkKeys, checkOption } from "../errors.js";
import { filter, type Transforms } from "./async-filter.js";
import { prefixed } from "./bytes.js";
import { canDeflate, deflate, inflate } from "./deflate.js";
import type { Filter } from "./filter.js";

export interface CompressionOptions {
  /** Smaller packets are sent as they are. Default 1,024. */
  minBytes?: number;
}

/** First bytes. Any other starts a packet that is unchanged, so small ones cost nothing. */
const DEFLATED = 0xff;
const ESCAPED = 0xfe;

/** @internal Lets the I/O thread make its own copy of a filter. */
export const optionsOfCompression = /* @__PURE__ */ new WeakMap<Filter, CompressionOptions>();

function plain(bytes: Uint8Array): Uint8Array {
  return bytes[0] >= ESCAPED ? prefixed(ESCAPED, bytes) : bytes;
}

function transforms(minBytes: number, maxBytes: number): Transforms {
  return {
    send(bytes) {
      if (bytes.length < minBytes) return plain(bytes);
      const shorter = (deflated: Uint8Array): Uint8Array =>
        deflated.length < bytes.length ? prefixed(DEFLATED, deflated) : plain(bytes);
      const deflated = deflate(bytes);
      return deflated instanceof Promise ? deflated.then(shorter) : shorter(deflated);
    },
    receive(bytes) {
      if (bytes[0] === DEFLATED) return inflate(bytes.subarray(1), maxBytes);
      return bytes[0] === ESCAPED ? bytes.subarray(1) : bytes;
    },
  };
}

/** A filter that deflates large packets, each by itself. */
export function compression(options: CompressionOptions = {}): Filter {
  checkKeys("compression", options, ["minBytes"]);
  const { minBytes = 1024 } = options;
  checkOption(typeof minBytes === "number" && minBytes >= 0, "minBytes must be a number from 0 up");
  checkOption(canDeflate(), "compression needs CompressionStream, which came in Safari 16.4 and Firefox 113");
  const made = filter("compression", (maxBytes) => transforms(minBytes, maxBytes));
  optionsOfCompression.set(made, { minBytes });
  return made;
}
