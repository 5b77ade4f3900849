import { DATAGRAM_BYTES } from "./lane.js";

/**
 * All numbers are little-endian, and the counts are kept to their low 16 bits.
 *
 *   4  checksum of the rest
 *   2  its own serial number, by which the receiver measures loss
 *   2  frames that the sender has taken, from either lane
 *   2  frames that it has had from the socket
 *   1  bit 0: whether it hears the receiver's datagrams. Bit 1: whether it is losing some
 *   2  the number of its first frame. Each frame follows its length, in 2 bytes
 */
export interface Datagram {
  serial: number;
  taken: number;
  fromSocket: number;
  hears: boolean;
  loses: boolean;
  first: number;
  frames: Uint8Array[];
}

const HEADER_BYTES = 13;
export const LENGTH_BYTES = 2;
/** For frames and their lengths. */
export const ROOM_BYTES = DATAGRAM_BYTES - HEADER_BYTES;

/** FNV-1a. It guards against accidents: the lane itself keeps strangers out. */
function checksum(bytes: Uint8Array): number {
  let hash = 0x811c9dc5;
  for (let i = 4; i < bytes.length; i++) hash = Math.imul(hash ^ bytes[i], 0x01000193);
  return hash >>> 0;
}

/** The whole count that is nearest to `near` and has these low bits. */
export function unwrap(low: number, near: number): number {
  return near + (((low - near) << 16) >> 16);
}

export function encodeDatagram({ serial, taken, fromSocket, hears, loses, first, frames }: Datagram): Uint8Array {
  const bytes = new Uint8Array(frames.reduce((sum, frame) => sum + LENGTH_BYTES + frame.length, HEADER_BYTES));
  const put = (at: number, count: number): void => {
    bytes[at] = count;
    bytes[at + 1] = count >> 8;
  };
  put(4, serial);
  put(6, taken);
  put(8, fromSocket);
  bytes[10] = Number(hears) | (Number(loses) << 1);
  put(11, first);
  let at = HEADER_BYTES;
  for (const frame of frames) {
    put(at, frame.length);
    bytes.set(frame, at + LENGTH_BYTES);
    at += LENGTH_BYTES + frame.length;
  }
  const sum = checksum(bytes);
  put(0, sum);
  put(2, sum >>> 16);
  return bytes;
}

/** Returns nothing for one that is damaged. Its frames are views of `bytes`. */
export function decodeDatagram(bytes: Uint8Array): Datagram | undefined {
  const get = (at: number): number => bytes[at] | (bytes[at + 1] << 8);
  if (bytes.length < HEADER_BYTES || bytes.length > DATAGRAM_BYTES) return undefined;
  if (get(0) + get(2) * 0x10000 !== checksum(bytes)) return undefined;
  const frames: Uint8Array[] = [];
  let at = HEADER_BYTES;
  while (at < bytes.length) {
    const start = at + LENGTH_BYTES;
    at = start + get(at);
    frames.push(bytes.subarray(start, at));
  }
  if (at > bytes.length) return undefined;
  return {
    serial: get(4),
    taken: get(6),
    fromSocket: get(8),
    hears: (bytes[10] & 1) !== 0,
    loses: (bytes[10] & 2) !== 0,
    first: get(11),
    frames,
  };
}
