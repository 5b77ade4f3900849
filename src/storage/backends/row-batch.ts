import type { ObjectRow } from "./storage.js";

/** Stands for a number in a batch's text. JSON has no such character, nor a tab or a line break. */
export const NUMBER_MARK = "\0";

/** Rows of one class, in a form that is cheap to make and to hand to another thread. Turning numbers into text is most of the work. */
export interface RowBatch {
  className: string;
  /** A line for each row: its ID, a tab and its JSON. */
  text: string;
  numbers: Float64Array;
}

export function rowsOf({ className, text, numbers }: RowBatch): ObjectRow[] {
  let next = 0;
  return text.split("\n").map((line) => {
    const tab = line.indexOf("\t");
    const data = line.slice(tab + 1).replaceAll(NUMBER_MARK, () => JSON.stringify(storedNumber(numbers[next++])));
    return [Number(line.slice(0, tab)), className, data];
  });
}

export function batchesOf(rows: ObjectRow[]): RowBatch[] {
  const lines = new Map<string, string[]>();
  for (const [id, className, data] of rows) {
    if (!lines.has(className)) lines.set(className, []);
    lines.get(className)?.push(`${id}\t${data}`);
  }
  return Array.from(lines, ([className, list]) => ({ className, text: list.join("\n"), numbers: new Float64Array() }));
}

/** What JSON has no word for goes under a tag. */
export function storedNumber(value: number): number | { $number: string } {
  return Object.is(value, -0) ? { $number: "-0" } : Number.isFinite(value) ? value : { $number: String(value) };
}
