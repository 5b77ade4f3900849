import { Capture } from "../codec/codec.js";
import { Presenter } from "../codec/show.js";
import { detach, type Snapshot, targetOf } from "../codec/snapshot.js";
import { guard, type SyncError } from "../errors.js";
import { type Members, readPath, writePath } from "../schema/field.js";
import type { Step } from "../schema/predicted.js";
import type { Schema } from "../schema/schema.js";
import { LOCAL_REFERENCES } from "../schema/synchronisable.js";

/** Runs `@predicted` methods the same way on both sides. */
export class Stepper {
  private readonly capture = new Capture(LOCAL_REFERENCES);
  private readonly presenter = new Presenter(targetOf);

  constructor(
    private readonly tickRate: number,
    private readonly reportOnce: (schema: Schema, describe: () => SyncError) => void,
  ) {}

  run(object: object, schema: Schema, input: Snapshot, replaying: boolean): void {
    const { name, label } = schema.step as NonNullable<Schema["step"]>;
    // The owner replays from rounded values, so the server has to step from the same ones.
    this.round(object, schema);
    const report = (error: SyncError): void => this.reportOnce(schema, () => error);
    // An effect that threw into the step would cut it short, which its replay would not.
    const once = (effect: () => unknown): void => void (replaying || guard(report, label, effect));
    const step: Step = { dt: 1 / this.tickRate, once };
    const method = (object as Members)[name] as (input: unknown, step: Step) => unknown;
    guard(report, label, () => method.call(object, this.presenter.show(detach(input)), step));
    this.round(object, schema);
  }

  private round(object: object, { slots }: Schema): void {
    for (const { path, codec, field } of slots) {
      if (path.length === 0 || field.getterOnly || !codec.rounds) continue;
      try {
        const value = readPath(object, path);
        const rounded = this.presenter.show(this.capture.run(codec, value), value);
        if (!Object.is(rounded, value)) writePath(object, path, rounded);
      } catch {
        // A value that does not fit is reported when it is sent.
      }
    }
  }
}
