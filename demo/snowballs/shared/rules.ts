// Lengths are in arena units (about a pixel) and times in seconds.

export const SOCKET_PATH = "/play";
export const TICK_RATE = 30;
/** The longest that the server looks back to judge a hit. */
export const REWIND_TIME = 0.6;
/** A page sends an input every tick, so a player is away after this long without one. */
export const QUIET_TIME = 1.5;

/** The furthest that a page may ask to be sent things, along either axis. */
export const MAX_SIGHT = 850;

export const PLAYER_RADIUS = 17;
export const WALK_SPEED = 190;
export const MAX_NAME_LENGTH = 16;
export const MAX_WARMTH = 3;
export const FROZEN_TIME = 3;
export const SHIELD_TIME = 3;

export const MAX_AMMO = 6;
export const PACK_TIME = 0.9;
export const SCOOP_TIME = 15;
export const THROW_TIME = 0.3;
export const SNOWBALL_RADIUS = 7;
export const SNOWBALL_SPEED = 500;
export const SNOWBALL_RANGE = 440;
export const HIT_RADIUS = PLAYER_RADIUS + SNOWBALL_RADIUS;

export const MAX_CHAT_LENGTH = 120;
/** A player may say this many lines at once, and then one in each `CHAT_TIME`. */
export const CHAT_BURST = 4;
export const CHAT_TIME = 2;

export const ROUND_TIME = 120;
export const BREAK_TIME = 6;

export const COLOURS = ["#ef4f5f", "#2f8fed", "#f7a928", "#22b58a", "#9b63e8", "#f472b6", "#f2762e", "#19b5d1"];
