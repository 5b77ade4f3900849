/** V8 keeps arrays up to this size inside its heap. */
const INLINE_BYTES = 64;

const NodeBuffer = (globalThis as { Buffer?: { from(bytes: Uint8Array): Uint8Array } }).Buffer;

/** `ws` asks for an array's buffer, which a tiny one must first allocate. A copy in Node's pool is cheaper. */
export function pooled(bytes: Uint8Array): Uint8Array {
  return NodeBuffer && bytes.length <= INLINE_BYTES ? NodeBuffer.from(bytes) : bytes;
}
