import { malformed, SyncError } from "../errors.js";
import { joined } from "./bytes.js";
import { tooLarge } from "./link.js";

interface Zlib {
  deflateSync(bytes: Uint8Array): Uint8Array;
  inflateSync(bytes: Uint8Array, options: { maxOutputLength: number }): Uint8Array;
}

/** A browser inflates all that it is given at once, and a byte can make a thousand. */
const SLICE_BYTES = 1024;

/** Node's own is synchronous and much faster than its streams. Asked for like this, bundlers do not look for it. */
function nodeZlib(): Zlib | undefined {
  const { process } = globalThis as { process?: { getBuiltinModule?(name: string): unknown } };
  return process?.getBuiltinModule?.("node:zlib") as Zlib | undefined;
}

export const canDeflate = (): boolean => !!nodeZlib() || "CompressionStream" in globalThis;

async function through(
  stream: GenericTransformStream,
  bytes: Uint8Array,
  step: number,
  max: number,
): Promise<Uint8Array> {
  let at = 0;
  const source = new ReadableStream({
    pull(controller): void {
      if (at < bytes.length) controller.enqueue(bytes.slice(at, at + step));
      else controller.close();
      at += step;
    },
  });
  const reader = source.pipeThrough<Uint8Array>(stream).getReader();
  const chunks: Uint8Array[] = [];
  let length = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    length += next.value.length;
    if (length > max) {
      reader.cancel().catch(() => {});
      throw tooLarge(max);
    }
    chunks.push(next.value);
  }
  return joined(chunks);
}

export function deflate(bytes: Uint8Array): Uint8Array | Promise<Uint8Array> {
  return nodeZlib()?.deflateSync(bytes) ?? through(new CompressionStream("deflate"), bytes, bytes.length, Infinity);
}

/** Stops as soon as the result is over `maxBytes`. */
export function inflate(bytes: Uint8Array, maxBytes: number): Uint8Array | Promise<Uint8Array> {
  const refuse = (problem: unknown): never => {
    if (problem instanceof SyncError) throw problem;
    if ((problem as { code?: unknown }).code === "ERR_BUFFER_TOO_LARGE") throw tooLarge(maxBytes);
    return malformed("a packet cannot be inflated");
  };
  try {
    return (
      nodeZlib()?.inflateSync(bytes, { maxOutputLength: Math.min(Math.floor(maxBytes), 2 ** 30) }) ??
      through(new DecompressionStream("deflate"), bytes, SLICE_BYTES, maxBytes).catch(refuse)
    );
  } catch (problem) {
    return refuse(problem);
  }
}
