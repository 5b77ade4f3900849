import { checkOption } from "../errors.js";

export type GroupName = string | number;

/** The audience that `group` makes. */
export class Group<T = unknown> {
  /** Keeps anything else with a name, such as a function, from passing for one. */
  declare private readonly brand: never;

  constructor(readonly name: GroupName | ((instance: T) => GroupName | null | undefined)) {}
}

export function isGroupName(name: unknown): name is GroupName {
  return typeof name === "string" || (typeof name === "number" && !Number.isNaN(name));
}

/** An audience of the peers that have a name in their `groups`. A function gives each object's group, or `null` for nobody. */
export function group<T = unknown>(name: GroupName | ((instance: T) => GroupName | null | undefined)): Group<T> {
  checkOption(
    isGroupName(name) || typeof name === "function",
    "group takes a name, or a function that gives an object's",
  );
  return new Group(name);
}
