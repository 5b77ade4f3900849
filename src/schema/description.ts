import { type TypeDescription, wordsFor } from "../codec/type-description.js";
import { DIRECTION_NAMES, type Direction, toClient } from "./direction.js";

/** The layout of the wire as plain data. Classes, fields, slots and procedures travel as their places in these lists. */
export interface Description {
  /** These, and `was`, `holds` and `initial` below, are there only when it is sent to another version. */
  readonly version?: number;
  readonly compatibleWith?: number;
  readonly classes: readonly ClassDescription[];
  readonly procedures: readonly ProcedureDescription[];
}

export interface ClassDescription {
  readonly name: string;
  readonly fields: readonly FieldDescription[];
  /** The input of its `@predicted` method. */
  readonly input?: TypeDescription;
  readonly was?: readonly string[];
}

export interface FieldDescription {
  readonly name: string;
  readonly direction: Direction;
  readonly type: TypeDescription;
  readonly tolerance?: number;
  readonly slots: readonly SlotDescription[];
  readonly was?: readonly string[];
  /** What a field without a type starts as. */
  readonly holds?: "number" | "string" | "boolean" | "object";
  /** A struct's initial value, encoded. It gives the members that a spawning client does not know. */
  readonly initial?: readonly number[];
}

export interface SlotDescription {
  /** The names that lead from the object to the value. */
  readonly path: string[];
  readonly type: TypeDescription;
  /** A reckoned field's values are followed by a velocity for each, and by the tick that they are of. */
  readonly role?: "velocity" | "tick";
}

/** A named message, or with `className`, a call. */
export interface ProcedureDescription {
  readonly name: string;
  readonly className?: string;
  readonly direction?: Direction;
  readonly parameters: readonly TypeDescription[];
  readonly returns?: TypeDescription;
}

export function startOf(sample: unknown): FieldDescription["holds"] {
  return (["number", "string", "boolean", "object"] as const).find((kind) => sample !== null && kind === typeof sample);
}

export function procedureLabel({ name, className }: ProcedureDescription): string {
  return className ? `${className}.${name}()` : `message "${name}"`;
}

/** Two independent 32-bit hashes. They guard against accidents: a client that lies only confuses itself. */
export function fingerprint(description: Description): string {
  const text = JSON.stringify(description);
  const hash = (multiplier: number): string => {
    let state = text.length;
    for (let i = 0; i < text.length; i++) state = Math.imul(state ^ (state >>> 15) ^ text.charCodeAt(i), multiplier);
    return (state >>> 0).toString(36);
  };
  return `${hash(0x85ebca6b)}-${hash(0x27d4eb2f)}`;
}

/** One line for each class, field, message or call that two sides disagree on. */
export function differences(server: Description, client: Description): string {
  const [theirs, ours] = [inWords(server), inWords(client)];
  return [...new Set([...theirs.keys(), ...ours.keys()])]
    .filter((name) => theirs.get(name) !== ours.get(name))
    .map((name) => disagreement(name, theirs.get(name), ours.get(name)))
    .join("\n");
}

export function disagreement(label: string, server = "nothing", client = "nothing"): string {
  return `${label}: server has ${server}, client has ${client}`;
}

function inWords({ classes, procedures }: Description): Map<string, string> {
  const entries = new Map<string, string>();
  for (const { name, fields, input } of classes) {
    entries.set(name, input ? `a class predicted by ${wordsFor(input)}` : "a class");
    for (const field of fields)
      entries.set(`${name}.${field.name}`, fieldInWords(field, field.type, !!field.slots.at(-1)?.role));
  }
  for (const procedure of procedures) entries.set(procedureLabel(procedure), procedureInWords(procedure));
  return entries;
}

export function fieldInWords(
  { direction, tolerance }: Pick<FieldDescription, "direction" | "tolerance">,
  type: TypeDescription,
  reckoned: boolean,
): string {
  const words = [direction !== toClient && DIRECTION_NAMES[direction], wordsFor(type), reckoned && "reckoned"];
  return [...words, tolerance && `within ${tolerance}`].filter(Boolean).join(" ");
}

export function procedureInWords({ direction, parameters, returns }: ProcedureDescription): string {
  return `${DIRECTION_NAMES[direction ?? 0]}(${parameters.map(wordsFor).join(", ")})${returns ? ` => ${wordsFor(returns)}` : ""}`;
}
