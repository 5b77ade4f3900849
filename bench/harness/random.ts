/** Numbers in [0, 1) from a 32-bit linear congruential generator, so that every process plays the same scene. */
export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return (state >>> 0) / 2 ** 32;
  };
}
