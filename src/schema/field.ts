import type { Members } from "../codec/apply.js";
import type { Codec, FieldRules, Traits } from "../codec/codec.js";
import type { Snapshot } from "../codec/snapshot.js";
import { StructCodec } from "../codec/types/struct.js";
import type { FieldDeclaration } from "./decorators/declarations.js";
import type { Audience } from "./synchronisable.js";

export type { Members };

export interface Field extends Omit<FieldDeclaration, "codec" | "audience">, FieldRules, Traits {
  readonly name: string;
  /** Such as `Ship.hp`, for messages. */
  readonly label: string;
  readonly index: number;
  readonly codec: Codec;
  readonly audience: Audience;
  readonly writable: boolean;
  /** Whether every client that sees the object receives the field. */
  readonly open: boolean;
  /** Its slots are `firstSlot` up to `endSlot`. */
  readonly firstSlot: number;
  readonly endSlot: number;
  /** How many of them hold its value. A reckoned field has more, for velocities and a tick. */
  readonly valueSlots: number;
  readonly reckoned: boolean;
  /** For a reckoned field: the slot of the tick that its value and velocity are of. */
  readonly anchorSlot: number;
  /** Its value in the sample of its class. */
  readonly sample: unknown;
  /** The initial value as it would travel, or the type's zero if it could not. */
  readonly initial: Snapshot;
  /** The initial value as the constructor gives it, for clients that do not receive the field. Apply an `unlinked` copy. */
  readonly hidden: Snapshot;
  readonly hasSetter: boolean;
  readonly getterOnly: boolean;
}

/** One unit of comparing and sending: a field, or one member of a struct. */
export interface Slot {
  readonly field: Field;
  /** The property names that lead from the object to the value. None for a velocity or its tick. */
  readonly path: string[];
  readonly label: string;
  readonly codec: Codec;
  readonly initial: Snapshot;
}

/** A struct whose members have slots of their own. */
export interface FlatStruct {
  readonly field: Field;
  readonly path: string[];
  readonly label: string;
  readonly codec: StructCodec;
}

export function isFlat(codec: Codec): codec is StructCodec {
  return codec instanceof StructCodec && codec.names.length > 0;
}

/** Throws if a struct on the way is missing. */
export function readPath(instance: object, path: string[]): unknown {
  let value: unknown = instance;
  for (let i = 0; i < path.length; i++) value = (value as Members)[path[i]];
  return value;
}

export function writePath(instance: object, path: string[], value: unknown): void {
  let holder = instance as Members;
  for (let i = 0; i < path.length - 1; i++) holder = holder[path[i]] as Members;
  holder[path[path.length - 1]] = value;
}
