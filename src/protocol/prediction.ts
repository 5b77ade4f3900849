import type { BitReader } from "../codec/bit-reader.js";
import type { BitWriter } from "../codec/bit-writer.js";
import { Section } from "./sections.js";

/** A member's last input is repeated for this long, and is then followed by the idle one. */
const REPEAT_SECONDS = 0.25;
/** How far a client may run ahead of its last frame, beyond one send. */
const AHEAD_SECONDS = 2;

export function repeatTicks(tickRate: number): number {
  return Math.floor(REPEAT_SECONDS * tickRate);
}

export function aheadTicks(tickRate: number, ticksPerSend: number): number {
  return Math.ceil(AHEAD_SECONDS * tickRate) + ticksPerSend;
}

/** What a member's spawns and effects are known by: the tick of their press, wherever that runs, or else their own. */
export function inputKey(tick: number, pressed: boolean): number {
  return 2 * tick + Number(pressed);
}

/** The tick that an input was for, and the first one that it could have run in. */
export interface InputTime {
  tick: number;
  arrivedAt: number;
}

/** Both travel as differences, the first from the frame's tick. */
export function writeInputTimes(writer: BitWriter, times: InputTime[], frameTick: number): void {
  writer.bits(Section.inputTimes, 8);
  for (const { tick, arrivedAt } of times) {
    writer.flag(true);
    writer.small(frameTick - arrivedAt);
    writer.int(tick - arrivedAt);
  }
  writer.flag(false);
  writer.align();
}

export function readInputTimes(reader: BitReader, frameTick: number): InputTime[] {
  const times: InputTime[] = [];
  while (reader.flag()) {
    const arrivedAt = frameTick - reader.small();
    times.push({ tick: arrivedAt + reader.int(), arrivedAt });
  }
  return times;
}

/** A member's input as other players see it. Its length is in front, as a client of another version may lack the class. */
export function writeRelayedInput(writer: BitWriter, objectID: number, input: Uint8Array): void {
  writer.bits(Section.relayedInputs, 8);
  writer.uint(objectID);
  writer.small(input.length);
  writer.align();
  writer.bytes(input);
}

export function readRelayedInput(reader: BitReader): [objectID: number, input: Uint8Array] {
  const objectID = reader.uint();
  const length = reader.small();
  reader.align();
  return [objectID, reader.bytes(new Uint8Array(Math.min(length, reader.remaining / 8)))];
}

/** Which object a step has spawned. It comes before the frame's state, so that the arrival goes into the predicted instance. */
export interface SpawnRecord {
  /** The object whose method made it, that input's serial or key, and how many it had made before. */
  sourceID: number;
  input: number;
  count: number;
  objectID: number;
  classID: number;
  tick: number;
}

export function writeSpawnRecord(writer: BitWriter, record: SpawnRecord): void {
  const { sourceID, input, count, objectID, classID, tick } = record;
  writer.bits(Section.predictedSpawn, 8);
  for (const number of [sourceID, input, count, objectID, classID, tick]) writer.uint(number);
  writer.align();
}

export function readSpawnRecord(reader: BitReader): SpawnRecord {
  const [sourceID, input, count, objectID, classID, tick] = Array.from({ length: 6 }, () => reader.uint());
  return { sourceID, input, count, objectID, classID, tick };
}

/** The number of the last call with `predict` that this frame includes, whether it was refused or not. */
export function writeDealtWith(writer: BitWriter, requestID: number): void {
  writer.bits(Section.dealtWith, 8);
  writer.uint(requestID);
  writer.align();
}
