import { type Codec, codecsIn } from "../../codec/codec.js";
import { CollectionCodec } from "../../codec/types/collections.js";
import { StructCodec } from "../../codec/types/struct.js";
import { generate } from "../../util/generate.js";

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

/** Source code that is true if `name` is an own member of `object` that the struct lacks. */
export function isExtra({ names }: StructCodec, instance: string): string {
  const others = names.map((name) => `name !== ${JSON.stringify(name)} && `).join("");
  return `${others} Object.prototype.hasOwnProperty.call(${instance}, name)`;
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
  codecsIn(codec).forEach(addShortcut);
}

function addShortcut(codec: Codec): void {
  if (codec instanceof StructCodec && !codec.recapture) {
    const members = codec.names.map(
      (name, i) => `{
        const value = source[${JSON.stringify(name)}], old = before[${i}];
        if (!(${unchanged(codec.parts[i])})) {
          const item = members[${i}].capture(value, old, capture);
          if (!Object.is(item, old)) (items === before ? (items = before.slice()) : items)[${i}] = item;
        }
      }`,
    );
    const body = `let items = before; ${members.join("")} return items;`;
    codec.recapture = compile("source, before, members, capture", body);
    const checks = codec.names.map(
      (name, i) =>
        `{ const value = source[${JSON.stringify(name)}], old = items[${i}]; if (!(${unchanged(codec.parts[i])})) return false; }`,
    );
    const extras = `for (const name in source) if (${isExtra(codec, "source")}) return false;`;
    codec.isUnchanged = compile(
      "source, before",
      `if (before.live !== source) return false; const { items } = before; ${checks.join("")} ${codec.closed ? extras : ""} return true;`,
    );
  }
  if (codec instanceof CollectionCodec) {
    const { item } = codec;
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
}
