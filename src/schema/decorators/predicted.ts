import { checkCodec, type Type } from "../../codec/codec.js";
import { checkKeys } from "../../errors.js";
import { InputRules } from "../input-rules.js";
import type { Audience, Synchronisable } from "../synchronisable.js";
import { recorder } from "./declarations.js";
import type { MethodDecorator } from "./rpc.js";
import { checkParentheses } from "./sync.js";

/** The options of `world.spawn` that a step may give. A client ignores them. */
export interface StepSpawnOptions<T = Synchronisable> {
  audience?: Audience<T>;
  onOwnerLeave?: "despawn" | "keep";
  saved?: boolean;
}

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
  /** Spawns an object for the same owner, who has it at once. Go on with the instance that it returns. */
  spawn<T extends Synchronisable>(instance: T, options?: StepSpawnOptions<T>): T;
}

/** For a member of a predicted set. */
export interface PredictedOptions<Input> {
  /** The input while nobody gives one. Members that it leaves out keep their last value. Default: all zero. */
  idle?: Partial<Input>;
  /** Members of the input that other players are not sent. */
  secret?: readonly (keyof Input & string)[];
}

/** Marks the one method that moves an object by its owner's input. It runs on the server, on the owner, and in replay. */
export function predicted<Input>(
  input: Type<Input>,
  options?: PredictedOptions<NoInfer<Input>>,
): MethodDecorator<(input: NoInfer<Input>, step: Step) => unknown>;
export function predicted(input: unknown, options: PredictedOptions<Record<string, unknown>> = {}): unknown {
  checkParentheses("predicted", options);
  const codec = checkCodec("@predicted", input);
  checkKeys("@predicted", options, ["idle", "secret"]);
  return recorder("predicted", {
    kind: "step",
    input: codec,
    makeRules: (label) => new InputRules(label, codec, options),
  });
}
