/**
 * Merge members into it to type a whole game at once: `auth` for `peer.auth` wherever a peer turns up, as in an audience,
 * and `messages` for the React hooks.
 */
// biome-ignore lint/suspicious/noEmptyInterface: filled by declaration merging
export interface GameTypes {}
