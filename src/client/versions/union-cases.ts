import type { StructCodec } from "../../codec/types/struct.js";
import { tagsOf } from "../../codec/types/union.js";

type Pair = [StructCodec, StructCodec];

/** Whether two cases have the same tags, as far as both have them; `undefined` if they have none in common. */
function tagsAgree(a: StructCodec, b: StructCodec): boolean | undefined {
  const theirs = new Map(tagsOf(b));
  const common = tagsOf(a).filter(([name]) => theirs.has(name));
  return common.length > 0 ? common.every(([name, value]) => theirs.get(name) === value) : undefined;
}

function haveSameMembers(a: StructCodec, b: StructCodec): boolean {
  return a.names.length === b.names.length && a.names.every((name) => b.names.includes(name));
}

/**
 * Pairs the cases of two versions of a union: by their tags, then by their members, and the one that is left on each side if
 * its place is the same. A class's name is no help, as minifiers change it. Gives `undefined` where that would take a guess.
 */
export function pairCases(wire: StructCodec[], own: StructCodec[]): Pair[] | undefined {
  const pairs: Pair[] = [];
  const [theirs, ours] = [new Set(wire), new Set(own)];
  const mayBe = (a: StructCodec, b: StructCodec): boolean => tagsAgree(a, b) !== false;
  const rules = [
    tagsAgree,
    (a: StructCodec, b: StructCodec) => mayBe(a, b) && haveSameMembers(a, b),
    (a: StructCodec, b: StructCodec) =>
      mayBe(a, b) && wire.indexOf(a) === own.indexOf(b) && a.names.some((name) => b.names.includes(name)),
  ];
  for (const rule of rules) {
    for (const one of theirs) {
      const matches = [...ours].filter((other) => rule(one, other));
      const rivals = matches[0] && [...theirs].filter((other) => rule(other, matches[0]));
      if (rivals?.length !== matches.length || (rule === tagsAgree && matches.length > 1)) continue;
      pairs.push([one, matches[0]]);
      theirs.delete(one);
      ours.delete(matches[0]);
    }
    // Cases that look alike, and of which one side has more.
    if (rule === rules[1] && [...theirs].some((one) => [...ours].some((other) => rule(one, other)))) return undefined;
  }
  return [...theirs].some((one) => [...ours].some((other) => mayBe(one, other))) ? undefined : pairs;
}
