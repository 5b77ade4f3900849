import { readFileSync } from "node:fs";

export interface Example {
  /** The line of its opening fence. */
  line: number;
  /** From a first line such as `// server.ts`. */
  file: string | undefined;
  code: string;
}

/** A file of the checkout. */
export function read(path: string): string {
  return readFileSync(new URL(`../../${path}`, import.meta.url), "utf8").replaceAll("\r\n", "\n");
}

/** The TypeScript blocks of a Markdown page. */
export function examplesOf(page: string): Example[] {
  const text = read(page);
  return Array.from(text.matchAll(/^ *```(?:tsx?|typescript)\n(.*?)^ *```$/gms), ({ index, 1: code }) => ({
    line: text.slice(0, index).split("\n").length,
    file: /^ *\/\/ ([\w.-]+\.tsx?)\b/.exec(code)?.[1],
    code,
  }));
}
