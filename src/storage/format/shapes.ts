import { defineField, type Members } from "../../codec/apply.js";
import { Unfit } from "../../codec/codec.js";
import { isObject, isPlainObject } from "../../codec/snapshot.js";
import { isSynchronisable, nameOf } from "../../schema/synchronisable.js";

/** What a field without a type starts as: a kind of value, a plain object's members, or `null` if that says nothing. */
export type Shape = string | { [member: string]: Shape } | null;

const MOST_DEPTH = 8;

export function shapeOf(value: unknown, depth = 0): Shape {
  if (value === null || value === undefined || isSynchronisable(value) || depth > MOST_DEPTH) return null;
  if (!isPlainObject(value)) return isObject(value) ? nameOf(value) : typeof value;
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, shapeOf(member, depth + 1)]));
}

export const kindOfShape = (shape: Shape): string | null => (isObject(shape) ? "plain object" : shape);

/** Gives a stored value the members that its initial value has gained. Throws if it is of a kind that the code has left behind. */
export function reshape(value: unknown, before: Shape, fresh: unknown, path = ""): void {
  const [was, is] = [kindOfShape(before), kindOfShape(shapeOf(fresh, MOST_DEPTH))];
  if (was === null || is === null || kindOfShape(shapeOf(value, MOST_DEPTH)) !== was) return;
  if (was !== is)
    throw new Unfit(
      "wrong-type",
      `holds ${path && `in ${path} `}the kind ${was}, where the code now starts with the kind ${is}`,
    );
  if (!isObject(before)) return;
  for (const [name, member] of Object.entries(fresh as Members)) {
    if (Object.hasOwn(before, name)) reshape((value as Members)[name], before[name], member, `${path}.${name}`);
    else if (!Object.hasOwn(value as Members, name)) defineField(value as Members, name, member);
  }
}

/** Whether a value that started as `before` is of the right kind for `after`, at every depth. */
export function shapesAgree(before: Shape, after: Shape): boolean {
  if (!isObject(before) || !isObject(after)) return before === null || after === null || before === after;
  return Object.keys(before).every((name) => !Object.hasOwn(after, name) || shapesAgree(before[name], after[name]));
}
