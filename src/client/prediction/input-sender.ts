import { BitWriter } from "../../codec/bit-writer.js";
import { Capture, captureError } from "../../codec/codec.js";
import { itemsIn, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { writeInput } from "../../protocol/motion.js";
import type { Schema } from "../../schema/schema.js";
import type { Session } from "../connection/session.js";
import type { ClientObject } from "../state/client-object.js";

const INPUT = { writable: true };

/** Reads inputs from the game, and sends them. */
export class InputSender {
  private readonly capture: Capture;
  private readonly writer = new BitWriter();

  constructor(private readonly session: Session) {
    this.capture = new Capture(session.host.replica, session.outbox.valueLimits);
  }

  /** Returns the input as the server gets it. One that cannot be had is reported. */
  send(
    { id: objectID, schema, replica }: ClientObject,
    read: () => unknown,
    serial: number,
  ): { value: Snapshot } | undefined {
    const { session, capture, writer } = this;
    const step = schema.step as NonNullable<Schema["step"]>;
    const label = `The input of ${step.label}`;
    try {
      const value = unlinked(capture.run(step.input, read(), undefined, INPUT));
      const { repair } = capture;
      if (repair) replica.reportOnce(schema, `input ${repair.code}`, () => repair.toError(label));
      const { classID } = session.translation?.classes.get(schema)?.wire ?? schema;
      writeInput(writer.reset(), { objectID, schema, serial, resumes: session.resumes, value }, classID);
      session.enqueue(session.outbox.checkSize({ bytes: writer.finish(), items: itemsIn(value) }), 0);
      return { value };
    } catch (problem) {
      replica.reportOnce(schema, "input", () => captureError(problem, label, label));
      return undefined;
    }
  }
}
