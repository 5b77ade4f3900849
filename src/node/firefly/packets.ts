import { checkOption, malformed, SyncError } from "../../errors.js";

/** Text is sent as UTF-8. */
export type FireflyPayload = Uint8Array | string;

/*
 * All unsigned and big-endian. The length counts the command and the payload.
 *
 *   0        4                  5                9        13        17
 *   | magic  | protocol version | server version | length | command | payload
 */
export const HEADER_BYTES = 17;
const LENGTH_AT = 9;
const COMMAND_AT = 13;
const COMMAND_BYTES = 4;

function fits(value: number, bits: number): boolean {
  return Number.isInteger(value) && value >= 0 && value < 2 ** bits;
}

export function checkCommand(command: number, shown = String(command)): void {
  checkOption(fits(command, 32), `A command is a whole number from 0 to 4294967295, unlike ${shown}`);
}

export function isPayload(value: unknown): value is FireflyPayload {
  return typeof value === "string" || value instanceof Uint8Array;
}

/** Reads and writes the packets of one game, which all start with the same nine bytes. */
export class FireflyPackets {
  private readonly signature = Buffer.alloc(LENGTH_AT);

  constructor(
    header: readonly number[],
    private readonly maxBytes: number,
  ) {
    checkOption(
      Array.isArray(header) && header.length === 6 && [...header].every((value, at) => fits(value, at < 5 ? 8 : 32)),
      "header must be four magic bytes, a protocol version byte and a 32-bit server version, such as [78, 37, 38, 48, 9, 0]",
    );
    this.signature.set(header.slice(0, 5));
    this.signature.writeUInt32BE(header[5], 5);
  }

  /** The size of the whole packet that starts with `header`. Throws if it is not one to read. */
  measure(header: Buffer): number {
    if (this.signature.compare(header, 0, 4, 0, 4) !== 0) malformed("a Firefly packet has the wrong magic bytes");
    if (this.signature.compare(header, 0, LENGTH_AT) !== 0) {
      const versions = (bytes: Buffer): string => `protocol ${bytes[4]} and server version ${bytes.readUInt32BE(5)}`;
      throw new SyncError("version-mismatch", `The client has ${versions(header)}, not ${versions(this.signature)}`);
    }
    const size = header.readUInt32BE(LENGTH_AT) - COMMAND_BYTES;
    if (size < 0) malformed("a Firefly packet's length is under 4");
    if (size > this.maxBytes) {
      throw new SyncError("message-too-large", `A payload of ${size} bytes is over limits.messageBytes`);
    }
    return HEADER_BYTES + size;
  }

  read(packet: Buffer): { command: number; payload: Buffer } {
    return { command: packet.readUInt32BE(COMMAND_AT), payload: packet.subarray(HEADER_BYTES) };
  }

  write(command: number, payload: FireflyPayload): Buffer {
    checkCommand(command);
    checkOption(isPayload(payload), "A payload must be a Uint8Array or a string");
    const bytes = typeof payload === "string" ? Buffer.from(payload) : payload;
    const packet = Buffer.allocUnsafe(HEADER_BYTES + bytes.length);
    packet.set(this.signature);
    packet.writeUInt32BE(bytes.length + COMMAND_BYTES, LENGTH_AT);
    packet.writeUInt32BE(command, COMMAND_AT);
    packet.set(bytes, HEADER_BYTES);
    return packet;
  }
}
