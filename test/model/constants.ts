import { Synchronisable } from "synchronisable";

/** Every part of every value that no field owns. The test does not edit them, so any change is the library's. */
const parts = new WeakSet<object>();

const isValue = (value) => Object(value) === value && !(value instanceof Synchronisable);

function partsOf(value): unknown[] {
  if (ArrayBuffer.isView(value)) return [...(value as Uint8Array)];
  if (value instanceof Date) return [value.getTime()];
  return value instanceof Map || value instanceof Set ? [...value.entries()].flat() : Object.entries(value).flat();
}

export const isConstant = (value) => parts.has(value);

export function makeConstant<T>(value: T, frozen = false): T {
  if (!isValue(value)) return value;
  parts.add(value as object);
  for (const part of partsOf(value)) makeConstant(part, frozen);
  return frozen && !ArrayBuffer.isView(value) ? Object.freeze(value) : value;
}

/** Everything in a value, down to the identity of its parts. */
const contentOf = (value): unknown[] => (isValue(value) ? [value, ...partsOf(value).flatMap(contentOf)] : [value]);

export class Constants {
  private readonly all: { what: string; value: unknown; content: unknown[] }[] = [];

  add<T>(what: string, value: T, frozen = false): T {
    if (isValue(value)) this.all.push({ what, value: makeConstant(value, frozen), content: contentOf(value) });
    return value;
  }

  /** The first one that has been edited. */
  edited(): string | undefined {
    return this.all.find(({ value, content }) => {
      const now = contentOf(value);
      return now.length !== content.length || now.some((part, i) => !Object.is(part, content[i]));
    })?.what;
  }
}
