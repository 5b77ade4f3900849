import { type Codec, codecsIn, traitsOf } from "../../codec/codec.js";
import { CollectionCodec } from "../../codec/types/collections.js";
import { StructCodec } from "../../codec/types/struct.js";
import { generate } from "../../util/generate.js";

let serial = 0;

/** Source code that is true only if capturing the scalar `value` would give `old`. When it is false, the codec decides. */
function unchanged({ steps, float }: Codec): string {
  if (steps) {
    const rounded = `Math.round(value * ${steps.scale})`;
    const count = steps.wrap ? `(0 - ((-${rounded} << ${steps.wrap}) >> ${steps.wrap}))` : rounded;
    const rounds = `Math.abs(value) < 2 ** 53 && ${count} * ${steps.times} / ${steps.over} === old`;
    return `typeof value === "number" && (value === old || ${rounds})`;
  }
  const same = float === 32 ? `typeof value === "number" && Math.fround(value) === old` : "value === old";
  return `${same} && (old !== 0 || 1 / value === 1 / old)`;
}

/** Statements that run `differs`, which must jump, unless the members of `source` are sure to be as in `items`. */
function compareMembers(codec: StructCodec, differs: string): string {
  const checks = codec.names.map(
    (name, i) =>
      `{ const value = source[${JSON.stringify(name)}], old = items[${i}]; if (!(${unchanged(codec.parts[i])})) ${differs}; }`,
  );
  return `${checks.join("")} ${codec.closed ? `for (const name in source) if (${isExtra(codec, "source")}) ${differs};` : ""}`;
}

const SUSPECT = "(suspects ??= []).push(i, source);";

/** The struct that a collection's items are, unless they are null. */
function structIn({ item }: CollectionCodec): StructCodec | undefined {
  const inner = item.description.kind === "nullable" ? (item.parts as Codec[])[0] : item;
  return inner instanceof StructCodec ? inner : undefined;
}

/** An object cannot be vouched for by its identity, so the mirror itself, which equals nothing, takes its place. */
function reflectSource({ names }: StructCodec): string {
  const members = names.map(
    (name, i) =>
      `{ const value = source?.[${JSON.stringify(name)}]; mirror[at + ${i + 1}] = typeof value === "object" && value !== null ? mirror : value; }`,
  );
  return `const at = i * ${names.length + 1}; mirror[at] = source; ${members.join("")}`;
}

/** A snapshot's structs lie all over the heap, and going to each would take most of the time. */
function compareWithMirror(struct: StructCodec): string {
  const members = struct.names.map((name, i) => {
    const exact = struct.parts[i].steps ? "" : " || (value === 0 && 1 / value !== 1 / old)";
    return `{ const value = source[${JSON.stringify(name)}], old = mirror[at + ${i + 1}]; if (value !== old${exact}) break differs; }`;
  });
  const extras = struct.closed
    ? `if (thorough) for (const name in source) if (${isExtra(struct, "source")}) break differs;`
    : "";
  return `const at = i * ${struct.names.length + 1};
    if (source !== mirror[at]) return;
    if (source !== null && source !== undefined) same: { differs: { ${members.join("")} ${extras} break same; } ${SUSPECT} }`;
}

function compareWithSnapshot({ kind, item }: CollectionCodec): string {
  const scalar = `const value = source; if (!(${unchanged(item)})) { ${kind === "set" ? "return;" : SUSPECT} }`;
  const { holdsComposites, holdsRefs } = traitsOf(item);
  if (!holdsComposites && !holdsRefs) return `const old = olds[i]; ${scalar}`;
  return `const old = olds[i];
    if (typeof old !== "object" || old === null) {
      if (typeof source === "object" && source !== old) return;
      ${scalar}
    } else if (source === undefined) return;
    else if (old.live === source) { if (!old.type.isUnchanged?.(source, old)) ${SUSPECT} }
    else if (old.target === source && ${kind !== "set"}) ${SUSPECT}
    else return;`;
}

/** The body of a collection's `findSuspects`. */
function suspectsSource(codec: CollectionCodec): string {
  const struct = structIn(codec);
  const compare = `{ ${struct ? compareWithMirror(struct) : compareWithSnapshot(codec)} }`;
  const { holdsComposites } = traitsOf(codec.item);
  const loops = {
    // Many scalars of an array that differ have most likely moved, and then each would be captured twice.
    array: `if (live.length !== length) return;
      for (; i < length; i++) { const source = live[i]; ${compare} ${holdsComposites ? "" : "if (suspects !== null && suspects.length > 16 + i) return;"} }`,
    set: `if (live.size !== length) return; for (const source of live.values()) { ${compare} i++; }`,
    map: `if (live.size !== length) return;
      for (const key of live.keys()) if (key !== keys[i++]) return;
      i = 0;
      for (const source of live.values()) { ${compare} i++; }`,
    record: `for (const key in live) { if (key !== keys[i]) return; const source = live[key]; ${compare} i++; }`,
  };
  const length = struct
    ? `const { mirror } = before; if (mirror === null) return; const length = mirror.length / ${struct.names.length + 1} | 0;`
    : "const olds = before.items, { length } = olds;";
  return `const { keys } = before; ${length} let suspects = null, i = 0; ${loops[codec.kind]} if (i === length) return suspects;`;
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
    codec.isUnchanged = compile(
      "source, before",
      `if (before.live !== source) return false; const { items } = before; ${compareMembers(codec, "return false")} return true;`,
    );
  }
  if (codec instanceof CollectionCodec) {
    const { item } = codec;
    const struct = structIn(codec);
    if (struct) codec.reflect ??= compile("mirror, i, source", reflectSource(struct));
    codec.findSuspects ??= compile("live, before, thorough", suspectsSource(codec));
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
