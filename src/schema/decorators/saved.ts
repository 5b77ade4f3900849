import { isCodec, type Type } from "../../codec/codec.js";
import { checkKeys } from "../../errors.js";
import { checkNames, type Names, recorder } from "./declarations.js";
import { checkParentheses, type FieldDecorator } from "./sync.js";

export interface SavedOptions {
  /** Its earlier name or names, under which a save may have it. */
  was?: Names;
}

/** Marks a field that a saved world keeps, and that no client is sent. */
export function saved<Value>(type: Type<Value>, options?: SavedOptions): FieldDecorator<NoInfer<Value>>;
export function saved(options?: SavedOptions): FieldDecorator;
export function saved(first?: unknown, second?: unknown): unknown {
  checkParentheses("saved", second);
  const codec = isCodec(first) ? first : undefined;
  const options = ((codec ? second : (first ?? second)) ?? {}) as SavedOptions;
  checkKeys("@saved", options, ["was"]);
  checkNames("@saved", options.was);
  return recorder("saved", { kind: "saved", codec, was: options.was });
}
