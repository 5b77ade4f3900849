let forbidden = false;

/** Compiles a function, or returns `undefined` where a content security policy or a flag forbids it. */
export function generate<F>(parameters: string, body: string): F | undefined {
  // Browsers log every refusal, so ask only once.
  if (forbidden) return undefined;
  try {
    return new Function(parameters, `"use strict";${body}`) as F;
  } catch (error) {
    if (!(error instanceof EvalError)) throw error;
    forbidden = true;
    return undefined;
  }
}

/** Source code for reading `path` from the variable `object`. */
export function access(path: string[]): string {
  return `object${path.map((name) => `[${JSON.stringify(name)}]`).join("")}`;
}
