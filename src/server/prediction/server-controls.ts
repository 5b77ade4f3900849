import { Capture, captureError } from "../../codec/codec.js";
import type { Snapshot } from "../../codec/snapshot.js";
import { checkOption } from "../../errors.js";
import { LOCAL_REFERENCES } from "../../schema/binding.js";
import type { Schema } from "../../schema/schema.js";
import type { Problems } from "../problems.js";
import type { ServerObject } from "../state/server-object.js";

/** The objects whose inputs the server makes up itself, such as bots. */
export class ServerControls {
  readonly readers = new Map<ServerObject, () => unknown>();
  private readonly capture = new Capture(LOCAL_REFERENCES);

  constructor(private readonly problems: Problems) {}

  add(object: ServerObject, readInput: () => unknown): () => void {
    checkOption(!!object.schema.step, `${object.schema.name} has no @predicted method to control it by`);
    checkOption(typeof readInput === "function", "control takes the function that reads the input");
    // Its own, so that stopping an earlier control with the same function leaves this one.
    const read = (): unknown => readInput();
    this.readers.set(object, read);
    return () => void (this.readers.get(object) === read && this.readers.delete(object));
  }

  /** An input that cannot be had is reported, and the idle one takes its place. */
  read(object: ServerObject): Snapshot {
    const { input, label, rules } = object.schema.step as NonNullable<Schema["step"]>;
    try {
      return this.capture.run(input, this.readers.get(object)?.(), undefined, { writable: true });
    } catch (problem) {
      const what = `The input of ${label}`;
      this.problems.once(object.schema, "input", () => captureError(problem, what, what));
      return rules.initial;
    }
  }
}
