import { Applier, type Members } from "../codec/apply.js";
import { type Snapshot, targetOf, unlinked } from "../codec/snapshot.js";
import { guard, type SyncError } from "../errors.js";
import type { Binding } from "../schema/binding.js";
import type { Step } from "../schema/decorators/predicted.js";
import type { Schema } from "../schema/schema.js";
import { roundForStep } from "./rounding.js";

/** A value that does not fit is reported when it is sent. */
function quietly<T>(run: () => T): T | undefined {
  try {
    return run();
  } catch {
    return undefined;
  }
}

/** Runs `@predicted` methods the same way on both sides. */
export class Stepper {
  private readonly applier = new Applier(targetOf);

  constructor(
    private readonly side: Step["side"],
    private readonly tickRate: number,
    private readonly reportOnce: (schema: Schema, describe: () => SyncError) => void,
  ) {}

  /** A replay has no `runEffect`. */
  run(binding: Binding, input: Snapshot, runEffect?: (effect: () => unknown) => unknown): void {
    const { instance, schema } = binding;
    const { name, label } = schema.step as NonNullable<Schema["step"]>;
    const rounded = schema.fields.filter((field) => field.rounds && !field.getterOnly);
    const finishes = rounded.map((field) => quietly(() => roundForStep(binding, field)));
    const report = (error: SyncError): void => this.reportOnce(schema, () => error);
    // An effect that threw into the step would cut it short, which its replay would not.
    const once = (effect: () => unknown): void => void (runEffect && guard(report, label, () => runEffect(effect)));
    const step: Step = { dt: 1 / this.tickRate, side: this.side, once };
    const method = (instance as unknown as Members)[name] as (input: unknown, step: Step) => unknown;
    guard(report, label, () => method.call(instance, this.applier.copy(unlinked(input)), step));
    for (const finish of finishes) if (finish) quietly(finish);
  }
}
