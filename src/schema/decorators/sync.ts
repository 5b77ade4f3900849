import { descriptorOf } from "../../codec/apply.js";
import { isCodec, type Type } from "../../codec/codec.js";
import { checkKeys, checkOption, SyncError } from "../../errors.js";
import { checkDirection, type Direction, toClient } from "../direction.js";
import { Group } from "../group.js";
import type { Class, Synchronisable } from "../synchronisable.js";
import { checkNames, type FieldOptions, recorder } from "./declarations.js";
import type { Fit } from "./field-fit.js";
import type { MethodDecorator, MethodFit } from "./rpc.js";

type FieldContext<This, Field> =
  | ClassFieldDecoratorContext<This, Field>
  | ClassGetterDecoratorContext<This, Field>
  | ClassSetterDecoratorContext<This, Field>
  | ClassAccessorDecoratorContext<This, Field>;

/** A decorator in the standard dialect and in the legacy one. */
export interface FieldDecorator<in out T = unknown> {
  <This, Field>(value: unknown, context: FieldContext<This, Field> & Fit<Field, T>): void;
  <This extends object, Name extends string>(
    prototype: This,
    name: Name & (Name extends keyof This ? Fit<This[Name], T> : unknown),
    descriptor?: PropertyDescriptor,
  ): void;
}

export function checkAudience(where: string, audience: unknown): void {
  checkOption(
    audience === "everyone" || audience === "owner" || audience instanceof Group || typeof audience === "function",
    `The audience of ${where} must be "everyone", "owner", group(…) or a function`,
  );
}

/** Without parentheses, the second argument is the member's name or its context. */
export function checkParentheses(decorator: string, second: unknown): void {
  if (typeof second === "string" || (second as DecoratorContext | undefined)?.addInitializer) {
    throw new SyncError("bad-decorator", `@${decorator} needs parentheses: write @${decorator}(…)`);
  }
}

/** Marks a field, or a getter and setter, as synchronised. */
export function sync<Value = unknown, T = Synchronisable>(
  direction: Direction,
  type: Type<Value>,
  options?: FieldOptions<NoInfer<Value>, T>,
): FieldDecorator<NoInfer<Value>>;
export function sync<Value = unknown, T = Synchronisable>(
  direction?: Direction,
  options?: FieldOptions<Value, T>,
): FieldDecorator;
export function sync(direction: unknown = toClient, second?: unknown, third?: unknown): unknown {
  checkParentheses("sync", second);
  checkDirection("@sync", direction);
  checkOption(typeof second !== "function", "@sync needs a type with its parentheses, such as t.int()");
  const codec = isCodec(second) ? second : undefined;
  const options = ((codec ? third : (second ?? third)) ?? {}) as FieldOptions<unknown, Synchronisable>;
  checkKeys("@sync", options, ["audience", "validate", "smooth", "tolerance", "saved", "was"]);
  checkNames("@sync", options.was);
  const { smooth, tolerance } = options;
  const reckoned = smooth === "reckon-linear" || smooth === "reckon-bezier";
  checkOption(
    !smooth || reckoned || smooth === "interpolate",
    'smooth is "interpolate", "reckon-linear" or "reckon-bezier"',
  );
  checkOption(
    tolerance === undefined || (reckoned && Number.isFinite(tolerance) && tolerance > 0),
    "A tolerance must be above 0, on a reckoned field",
  );
  checkAudience("@sync", options.audience ?? "everyone");
  return recorder("sync", { ...options, kind: "field", direction, codec });
}

type AnyDecorator = (prototype: never, name: never, descriptor: never) => void;
type Fits<T, Members> = {
  [Name in keyof Members]: Name extends keyof T
    ? Members[Name] extends FieldDecorator<infer Value>
      ? Fit<T[Name], Value>
      : Members[Name] extends MethodDecorator<infer Wanted>
        ? MethodFit<T[Name], Wanted>
        : unknown
    : { "The class has no member of this name": never };
};

/** Declares members without decorator syntax: `decorate(Ship, { hp: sync(toClient) })`. */
export function decorate<T extends object, Members extends { [Name in keyof T]?: AnyDecorator }>(
  Class: Class<T>,
  members: Members & NoInfer<Fits<T, Members>>,
): void {
  for (const [name, decorator] of Object.entries(members as Record<string, (...values: unknown[]) => void>)) {
    checkOption(typeof decorator === "function", `decorate needs sync(…) or rpc(…) for ${Class.name}.${name}`);
    decorator(Class.prototype, name, descriptorOf(Class.prototype, name));
  }
}
