import { callbackFailed } from "../../errors.js";
import { Group } from "../../schema/group.js";
import type { Problems } from "../problems.js";
import type { ServerObject } from "../state/server-object.js";

/** Whether an audience function said yes. A promise or a group is always truthy, and would show everything to everyone. */
export function isYes(answer: unknown, what = "an audience"): boolean {
  if (answer instanceof Group)
    throw new TypeError("an audience must answer true or false: write group((object) => …) in its place");
  if (!(answer instanceof Promise)) return !!answer;
  answer.catch(() => {});
  throw new TypeError(`${what} must answer at once, not with a promise`);
}

export function reportAudience(
  problems: Problems,
  { schema }: ServerObject,
  member: { label: string } | undefined,
  cause: unknown,
): void {
  const what = `The audience of ${member?.label ?? `a ${schema.name}`}`;
  problems.once(member ?? schema, "audience", () => callbackFailed(what, cause));
}
