import type { Codec } from "../codec/codec.js";
import { generate } from "../schema/generate.js";

let serial = 0;

/** Source code that is true only if capturing `value` would give `old`. When it is false, the codec decides. */
function unchanged({ steps, float }: Codec): string {
  if (steps) {
    const rounded = `Math.round(value * ${steps.scale})`;
    const count = steps.wrap ? `(0 - ((-${rounded} << ${steps.wrap}) >> ${steps.wrap}))` : rounded;
    return `typeof value === "number" && Math.abs(value) < 2 ** 53 && ${count} * ${steps.times} / ${steps.over} === old`;
  }
  const same = float === 32 ? `typeof value === "number" && Math.fround(value) === old` : "value === old";
  return `${same} && (old !== 0 || 1 / value === 1 / old)`;
}

/** The serial number keeps apart what the engine learns about functions of the same source. */
function compile<F>(parameters: string, body: string): F | undefined {
  return generate<F>(parameters, `${body} //${serial++}`);
}

/**
 * Gives the structs and arrays within a type comparisons of their own. Code that all types share has to put each double
 * that it reads on the heap. This lives with the server so that browsers do not download it.
 */
export function addShortcuts(codec: Codec): void {
  const { struct, key, item } = codec;
  if (struct && !struct.recapture) {
    const members = struct.names.map(
      (name, i) => `{
        const value = source[${JSON.stringify(name)}], old = before[${i}];
        if (!(${unchanged(struct.members[i])})) {
          const item = members[${i}].capture(value, old, capture);
          if (!Object.is(item, old)) (items === before ? (items = before.slice()) : items)[${i}] = item;
        }
      }`,
    );
    const body = `let items = before; ${members.join("")} return items;`;
    struct.recapture = compile("source, before, members, capture", body);
    struct.members.forEach(addShortcuts);
  }
  if (item) {
    item.countUnchanged ??= compile(
      "list, before",
      `let i = 0;
      for (const end = Math.min(list.length, before.length); i < end; i++) {
        const value = list[i], old = before[i];
        if (!(${unchanged(item)})) break;
      }
      return i;`,
    );
  }
  for (const part of [key, item]) if (part && part !== codec) addShortcuts(part);
}
