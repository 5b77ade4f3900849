import { Capture, type References } from "../codec/codec.js";
import { Presenter } from "../codec/show.js";
import { detach, type Snapshot } from "../codec/snapshot.js";
import { callbackFailed, type SyncError } from "../errors.js";
import type { Members } from "../schema/field.js";
import type { Step } from "../schema/predicted.js";
import type { Schema } from "../schema/schema.js";
import { bindingOf } from "../schema/synchronisable.js";
import { readPath, writePath } from "./layout.js";

const instances: References = { refTo: (value) => bindingOf(value)?.ref, hides: () => false };

/** Runs `@predicted` methods the same way on both sides. */
export class Stepper {
  private readonly capture = new Capture(instances);
  private readonly presenter = new Presenter((ref) => ref.target ?? null);
  private readonly first: Step;
  private readonly replay: Step;

  constructor(
    tickRate: number,
    private readonly reportOnce: (schema: Schema, describe: () => SyncError) => void,
  ) {
    this.first = { dt: 1 / tickRate, once: (effect) => void effect() };
    this.replay = { dt: 1 / tickRate, once: () => {} };
  }

  run(object: object, schema: Schema, input: Snapshot, replaying: boolean): void {
    const { name, label } = schema.step as NonNullable<Schema["step"]>;
    // The owner replays from rounded values, so the server has to step from the same ones.
    this.round(object, schema);
    try {
      const method = (object as Members)[name] as (input: unknown, step: Step) => unknown;
      method.call(object, this.presenter.show(detach(input)), replaying ? this.replay : this.first);
    } catch (cause) {
      this.reportOnce(schema, () => callbackFailed(label, cause));
    }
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
