/** The tags of a frame's sections. Each starts on a byte of its own. */
export const Section = {
  // State, from the server
  common: 1,
  personal: 2,
  lastValues: 3,
  privateFields: 4,
  ready: 5,
  // Ownership: from a client, and the server's answers
  write: 6,
  processed: 7,
  grants: 8,
  spawn: 9,
  spawned: 10,
  // Messages and calls, both ways
  message: 11,
  // Prediction: from a client, and the server's answer
  screen: 12,
  input: 13,
  stepped: 14,
  // Reckoning, from a client
  velocities: 15,
  // State again: how many objects of the first state a budget has yet to let through
  remaining: 16,
  tracked: 17,
  // Predicted sets, spawns and calls, from the server
  inputTimes: 18,
  relayedInputs: 19,
  predictedSpawn: 20,
  dealtWith: 21,
  // Claims: from a client, and the server's answer
  claim: 22,
  claimWrite: 23,
  claimed: 24,
} as const;

/** A section, and the entries and members in it. */
export interface Encoded {
  readonly bytes: Uint8Array;
  readonly items: number;
}
