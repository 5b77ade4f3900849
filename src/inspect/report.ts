import { isObject } from "../codec/snapshot.js";
import { bindingOf } from "../schema/binding.js";
import type { Members } from "../schema/field.js";
import type { Synchronisable } from "../schema/synchronisable.js";

/** Where the Vite plugin answers the inspector. */
export const SERVER_PATH = "/__synchronisable";
/** No list shows more rows than this, and no value more characters. */
export const MOST_ROWS = 100;
const LONGEST_TEXT = 120;

/** An object in words, as either side has it. */
export interface ObjectReport {
  id: number;
  name: string;
  ownerID: string;
  fields: [name: string, value: string][];
}

export interface ServerReport {
  tick: number;
  tickMs: number;
  peers: { id: number; connected: boolean; roundTripMs: number; bytesSent: number }[];
  /** How many match the filter, and the first of them, each with why the chosen peer sees it or not. */
  count: number;
  objects: (ObjectReport & { visible?: boolean; explanation?: string })[];
}

/** A value in a line. It stops at the limit, however large the value is. */
export function inWords(value: unknown, room = LONGEST_TEXT): string {
  const object = bindingOf(value);
  if (object) return `${object.schema.name} ${object.id}`;
  if (typeof value === "string")
    return JSON.stringify(value.length > room ? `${value.slice(0, Math.max(room, 0))}…` : value);
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));
  if (!isObject(value) || value instanceof Date) return String(value);
  const isList = Symbol.iterator in value && !(value instanceof Map);
  const entries = Symbol.iterator in value ? (value as Iterable<unknown>) : Object.entries(value);
  let text = "";
  for (const entry of entries) {
    const left = room - text.length - 4;
    if (left <= 0) return isList ? `[${text}…]` : `{${text}…}`;
    const [key, item] = isList ? [] : (entry as unknown[]);
    text += `${text && ", "}${isList ? inWords(entry, left) : `${value instanceof Map ? inWords(key, left) : key}: ${inWords(item, left)}`}`;
  }
  return isList ? `[${text}]` : `{${text}}`;
}

/** Those of the objects whose class or ID matches the filter: how many, and the first. */
export function pickObjects(all: Iterable<Synchronisable>, filter: string): { count: number; first: Synchronisable[] } {
  const wanted = filter.trim().toLowerCase();
  const found = [...all].filter(
    (instance) =>
      String(instance.objectID) === wanted || bindingOf(instance)?.schema.name.toLowerCase().includes(wanted),
  );
  return { count: found.length, first: found.slice(0, MOST_ROWS) };
}

export function reportOf(instance: Synchronisable): ObjectReport {
  const { name = "", fields = [] } = bindingOf(instance)?.schema ?? {};
  const read = (field: string): string => {
    try {
      return inWords((instance as unknown as Members)[field]);
    } catch {
      return "(its getter throws)";
    }
  };
  return {
    id: instance.objectID,
    name,
    ownerID: String(instance.ownerID ?? ""),
    fields: fields.map((field) => [field.name, read(field.name)]),
  };
}
