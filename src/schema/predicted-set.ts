import { checkKeys, checkOption, SyncError } from "../errors.js";
import type { Step } from "./decorators/predicted.js";
import type { Registry } from "./registry.js";
import type { Schema } from "./schema.js";
import type { Class, Synchronisable } from "./synchronisable.js";

/** What a predicted set's `step` gets beside its members. Its `spawn` is the server's alone, and gives no owner. */
export interface SetStep extends Step {
  /** A client takes the member out of sight at once, and brings it back if the server has kept it. */
  despawn(member: Synchronisable): void;
}

/** Classes whose objects are stepped together, on the server and ahead of it on each client that controls one. */
export interface PredictedSet<Member extends Synchronisable = Synchronisable> {
  readonly classes: readonly Class<Member>[];
  /** Runs once a tick, after the members' `@predicted` methods. The members are in the order of their spawning. */
  step?(members: Member[], step: SetStep): unknown;
}

export function predictedSet<const Classes extends readonly Class[]>(set: {
  classes: Classes;
  step?(members: InstanceType<Classes[number]>[], step: SetStep): unknown;
}): PredictedSet<InstanceType<Classes[number]>> {
  checkSet("predictedSet", set);
  return set as unknown as PredictedSet<InstanceType<Classes[number]>>;
}

function checkSet(where: string, set: PredictedSet): void {
  checkKeys(where, set, ["classes", "step"]);
  const { classes, step } = set;
  checkOption(
    Array.isArray(classes) && classes.length > 0 && classes.every((each) => typeof each === "function"),
    `The classes of ${where} are a list, such as [Car, Ball]`,
  );
  checkOption(step === undefined || typeof step === "function", `The step of ${where} must be a function`);
}

/** The listed classes that are a set's, or extend them. */
export function memberSchemas(set: PredictedSet, { schemas }: Registry): Set<Schema> {
  checkSet("a predicted set", set);
  return new Set(
    set.classes.flatMap((Class) => {
      const found = schemas.filter((schema) => schema.Class === Class || schema.Class.prototype instanceof Class);
      if (found.length > 0) return found;
      throw new SyncError("unlisted-class", `${Class.name} is in the predicted set, but not in "classes"`);
    }),
  );
}
