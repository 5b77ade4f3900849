export const MAX_LINE = 8192;

/** JSON that also takes errors, big integers and cycles. */
export function stringify(line: unknown): string {
  const path: { given: object; shown: object }[] = [];
  let visited = 0;
  return JSON.stringify(line, function (this: object, _key, given: unknown) {
    if (typeof given === "bigint") return String(given);
    if (typeof given !== "object" || given === null) return given;
    while (path.length > 0 && path[path.length - 1].shown !== this) path.pop();
    if (path.some((step) => step.given === given)) return "[Circular]";
    const shown =
      given instanceof Error
        ? { ...given, type: given.name, message: given.message, stack: given.stack, cause: given.cause }
        : given;
    path.push({ given, shown });
    // Stops a whole world, logged by mistake, from being walked to its end.
    if (++visited > MAX_LINE / 2) throw new RangeError("too large");
    return shown;
  });
}

/** What is not a JSON object becomes the message. */
export function parseLine(text: string): Record<string, unknown> {
  try {
    const line = JSON.parse(text);
    if (typeof line === "object" && line !== null) return line;
  } catch {}
  return { msg: text };
}

export function textOf(message: unknown = ""): string {
  return typeof message === "object" ? stringify(message) : String(message);
}

/** As pino's, and unlike `util.format`, it leaves out the values that have no placeholder. */
function interpolate(template: unknown, values: unknown[]): unknown {
  if (typeof template !== "string" || values.length === 0) return template;
  let at = 0;
  return template.replace(/%[%sdfioOj]/g, (mark) => {
    if (mark === "%%") return "%";
    if (at >= values.length) return mark;
    const value = values[at++];
    if (mark === "%s") return String(value);
    if (value === undefined) return mark;
    if (/[oOj]/.test(mark)) return typeof value === "string" ? `'${value}'` : stringify(value);
    return value === null ? mark : String(mark === "%i" ? Math.floor(Number(value)) : Number(value));
  });
}

/** Reads the arguments of a log call as pino does. */
export function readCall(values: unknown[]): { fields: object; message: string } {
  const [first] = values;
  const leads = first === undefined || typeof first === "object";
  const [template, ...rest] = values.slice(Number(leads));
  const given: { msg?: unknown; err?: Partial<Error> } =
    first instanceof Error ? { err: first } : { ...(leads && first) };
  const { msg, ...fields } = given;
  return { fields, message: textOf(interpolate(template, rest) ?? msg ?? fields.err?.message) };
}
