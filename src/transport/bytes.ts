/** A copy of `bytes` with one more in front. */
export function prefixed(first: number, bytes: Uint8Array): Uint8Array {
  const packet = new Uint8Array(bytes.length + 1);
  packet[0] = first;
  packet.set(bytes, 1);
  return packet;
}

/** Browsers have no `Buffer.concat`. */
export function joined(chunks: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(chunks.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const chunk of chunks) {
    whole.set(chunk, at);
    at += chunk.length;
  }
  return whole;
}
