import { Applier, type Members } from "../codec/apply.js";
import { type Snapshot, targetOf, unlinked } from "../codec/snapshot.js";
import { checkOption, guard, type Report, type SyncError } from "../errors.js";
import type { Binding } from "../schema/binding.js";
import type { Step, StepSpawnOptions } from "../schema/decorators/predicted.js";
import type { PredictedSet } from "../schema/predicted-set.js";
import type { Registry } from "../schema/registry.js";
import type { Schema } from "../schema/schema.js";
import type { Class, Synchronisable } from "../schema/synchronisable.js";

/** What one side does about a step's `once` and `spawn`. Without a member, that does nothing. */
export interface Effects {
  once?(effect: () => unknown): unknown;
  /** `count` is how many this run has spawned before. Returns the instance that lives. */
  spawn?(instance: Synchronisable, count: number, options: StepSpawnOptions | undefined): Synchronisable;
  /** The method has returned. */
  finish?(): void;
}

/** Runs `@predicted` methods and a set's `step` the same way on both sides. */
export class Stepper {
  private readonly applier = new Applier(targetOf);
  /** The step of a method that has no effects. */
  private readonly guessing: Step;

  constructor(
    private readonly side: Step["side"],
    private readonly tickRate: number,
    private readonly registry: Registry,
    private readonly reportOnce: (source: object, describe: () => SyncError) => void,
  ) {
    this.guessing = this.makeStep("", () => {}, {});
  }

  /** Without `effects`, `once` and `spawn` do nothing, as in a guess for another player. */
  runMethod({ instance, schema }: Binding, input: Snapshot, effects?: Effects): void {
    const { name, label } = schema.step as NonNullable<Schema["step"]>;
    const report: Report = (error) => this.reportOnce(schema, () => error);
    const method = (instance as unknown as Members)[name] as (input: unknown, step: Step) => unknown;
    const step = effects ? this.makeStep(label, report, effects) : this.guessing;
    guard(report, label, () => method.call(instance, this.applier.copy(unlinked(input)), step));
    effects?.finish?.();
  }

  runSet(
    set: PredictedSet,
    members: Synchronisable[],
    effects: Effects,
    despawn: (member: Synchronisable) => void,
  ): void {
    const label = "The step of the predicted set";
    const report: Report = (error) => this.reportOnce(set, () => error);
    const { dt, side, once, spawn } = this.makeStep(label, report, effects);
    guard(report, label, () => set.step?.(members, { dt, side, once, spawn, despawn }));
  }

  private makeStep(label: string, report: Report, effects: Effects): Step {
    let inEffect = false;
    let count = 0;
    return {
      dt: 1 / this.tickRate,
      side: this.side,
      once(effect) {
        if (!effects.once) return;
        inEffect = true;
        // An effect that threw into the step would cut it short, which its replay would not.
        guard(report, label, () => effects.once?.(effect));
        inEffect = false;
      },
      spawn: <T extends Synchronisable>(instance: T, options?: StepSpawnOptions<T>): T => {
        checkOption(!inEffect, "A step's spawn belongs outside once, as a replay has to come to it too");
        return (effects.spawn?.(this.asListed(instance), count++, options as StepSpawnOptions) ?? instance) as T;
      },
    };
  }

  /** Shared code makes the shared class, where this side may have listed a subclass in its place. */
  private asListed(instance: Synchronisable): Synchronisable {
    const { registry } = this;
    const Own = instance?.constructor as Class;
    const isExtended = registry.schemas.some(({ Class }) => Class.prototype instanceof Own);
    if (!isExtended || registry.schemas.some(({ Class }) => instance instanceof Class)) return instance;
    const { Class, fields } = registry.schemaOfClass(Own);
    const listed = new Class();
    const names = [...Object.keys(instance), ...fields.filter((field) => field.hasSetter).map(({ name }) => name)];
    for (const name of names) {
      const value = (instance as unknown as Members)[name];
      if (typeof value !== "function") Reflect.set(listed, name, value);
    }
    return listed;
  }
}
