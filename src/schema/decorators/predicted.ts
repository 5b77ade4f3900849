import type { Type } from "../../codec/codec.js";
import { checkCodec } from "../../codec/codec.js";
import { recorder } from "./declarations.js";
import type { MethodDecorator } from "./rpc.js";
import { checkParentheses } from "./sync.js";

/** What a `@predicted` method gets beside its input. */
export interface Step {
  /** The fixed step, in seconds. */
  readonly dt: number;
  /** Where it is running. */
  readonly side: "server" | "client";
  /**
   * Runs an effect on the server and in the owner's first run of this input, but not when it is replayed. A call that
   * the effect makes on both sides runs once.
   */
  once(effect: () => unknown): void;
}

/** Marks the one method that moves an object by its owner's input. It runs on the server, on the owner, and in replay. */
export function predicted<Input>(input: Type<Input>): MethodDecorator<(input: NoInfer<Input>, step: Step) => unknown>;
export function predicted(input: unknown, second?: unknown): unknown {
  checkParentheses("predicted", second);
  const codec = checkCodec("@predicted", input);
  return recorder("predicted", { kind: "step", input: codec });
}
