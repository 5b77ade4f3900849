import { malformed } from "../errors.js";
import { joined, prefixed } from "./bytes.js";
import { Packet } from "./packet.js";

/** Larger frames go in parts, so that a long download shows signs of life, and can go on after a lost link. */
export const PART_BYTES = 16 * 1024;
/** A first part's kind, and the length of the whole frame in 32 bits. */
const FIRST_HEADER_BYTES = 5;

/** Cuts the middle of a frame into packets. They can go to any number of peers. */
export function partsOf(bytes: Uint8Array): Uint8Array[] {
  const parts: Uint8Array[] = [];
  for (let at = 0; at < bytes.length; at += PART_BYTES)
    parts.push(prefixed(Packet.part, bytes.subarray(at, at + PART_BYTES)));
  return parts;
}

/** The packets of a frame that is `bytes`, with what the `shared` parts hold put in at `at`. */
export function cutFrame(bytes: Uint8Array, at: number, shared: Uint8Array[]): Uint8Array[] {
  const first = new Uint8Array(FIRST_HEADER_BYTES + at);
  first[0] = Packet.firstPart;
  const total = shared.reduce((sum, part) => sum + part.length - 1, bytes.length);
  new DataView(first.buffer).setUint32(1, total, true);
  first.set(bytes.subarray(0, at), FIRST_HEADER_BYTES);
  return [first, ...shared, ...partsOf(bytes.subarray(at))];
}

/** Puts a frame together from its parts. */
export class PartialFrame {
  parts: Uint8Array[] = [];
  private length = 0;
  total = 0;

  /** How much of it is there, from 0 to 1. */
  get progress(): number {
    return this.length / (this.total || 1);
  }

  /** Returns the frame once it is whole. */
  add(packet: Uint8Array): Uint8Array | undefined {
    const isFirst = packet[0] === Packet.firstPart;
    if (isFirst !== (this.parts.length === 0)) malformed("a part is out of turn");
    // There could be no end of them.
    if (packet.length === 1) malformed("a part is empty");
    if (isFirst) this.total = new DataView(packet.buffer, packet.byteOffset, packet.length).getUint32(1, true);
    const content = new Uint8Array(packet.subarray(isFirst ? FIRST_HEADER_BYTES : 1));
    this.parts.push(content);
    this.length += content.length;
    if (this.length < this.total) return undefined;
    const whole = joined(this.parts.splice(0));
    this.length = 0;
    if (whole[0] !== Packet.frame || whole.length > this.total) malformed("parts that make no frame");
    return whole;
  }
}
