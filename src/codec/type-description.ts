/** A type as plain data: all that decides how its values travel. */
export interface TypeDescription {
  readonly kind: string;
  /** The types inside it, and for a struct their names. */
  readonly parts?: readonly TypeDescription[];
  readonly names?: readonly string[];
  readonly values?: readonly unknown[];
  /** The step of a `fixed`, the bits of an `angle`, or how many `lazy` types up a `recursive` one leads. */
  readonly size?: number;
  readonly min?: number;
  readonly max?: number;
}

/** Such as `array<fixed(0.1, min 0)>(max 8)`, for messages. */
export function wordsFor({ kind, parts, names, values, size, min, max }: TypeDescription): string {
  const inner = parts?.map((part, i) => (names ? `${names[i]}: ` : "") + wordsFor(part)).join(", ");
  const settings = [size, min !== undefined && `min ${min}`, max !== undefined && `max ${max}`].filter(Boolean);
  if (names) return `{ ${inner} }`;
  return (
    kind +
    (values ? JSON.stringify(values) : parts ? `<${inner}>` : "") +
    (settings[0] ? `(${settings.join(", ")})` : "")
  );
}
