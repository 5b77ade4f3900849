import { SyncError } from "../../errors.js";
import type { Field } from "../../schema/field.js";
import type { Schema } from "../../schema/schema.js";
import type { Replica } from "../state/replica.js";
import type { Converter } from "./converter.js";
import type { FieldPair } from "./pairing.js";

/** Reports, once for each field or message, a value that the converter has just had to leave out. */
export function reportUnknown(converter: Converter, where: { label: string }, replica: Replica): void {
  const { unknown } = converter;
  if (unknown === undefined) return;
  converter.unknown = undefined;
  replica.reportOnce(where, "left out", () => new SyncError("unknown-value", unknownText(where, unknown)));
}

export function unknownText({ label }: { label: string }, unknown = "a value"): string {
  return `${label} holds ${unknown} on the server, which this version of the game does not know`;
}

/** For each slot of the own field, the wire's slot of the same member or −1; `undefined` if only one side has split a struct. */
export function slotSources({ wire, own }: FieldPair, wireSchema: Schema, ownSchema: Schema): number[] | undefined {
  const pathsOf = ({ firstSlot, valueSlots }: Field, { slots }: Schema): string[] =>
    slots
      .slice(firstSlot, firstSlot + valueSlots)
      .map(({ path }) => `${JSON.stringify(["", ...path.slice(1)]).slice(0, -1)},`);
  const theirs = pathsOf(wire, wireSchema);
  const ours = pathsOf(own, ownSchema);
  const isInside = (a: string, b: string): boolean => a !== b && (a.startsWith(b) || b.startsWith(a));
  if (ours.some((path) => theirs.some((other) => isInside(path, other)))) return undefined;
  const members = ours.map((path) => theirs.indexOf(path));
  const from = (start: number): number[] => members.map((member) => (member < 0 ? -1 : start + member));
  if (!own.reckoned) return from(wire.firstSlot);
  const course = [...from(wire.firstSlot + wire.valueSlots), wire.anchorSlot];
  return [...from(wire.firstSlot), ...course.map((slot) => (wire.reckoned ? slot : -1))];
}
