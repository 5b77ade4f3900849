import { checkCodec, type Type, type ValueOf } from "../../codec/codec.js";
import { checkKeys, checkOption } from "../../errors.js";
import { toClient, toServer } from "../direction.js";
import { installStub } from "../stubs.js";
import type { SomePeer, Synchronisable } from "../synchronisable.js";
import { type MethodOptions, recorder } from "./declarations.js";
import { checkAudience, checkParentheses } from "./sync.js";

type Values<Types extends readonly Type[]> = { -readonly [I in keyof Types]: ValueOf<Types[I]> };
type Misfit = { "The types given to @rpc or @predicted do not fit this method": never };
export type MethodFit<Method, Wanted> = Method extends Wanted ? unknown : Misfit;

/** A decorator, in the standard dialect and in the legacy one, for a method that can stand for `Wanted`. */
export interface MethodDecorator<Wanted> {
  <Method>(method: Method, context: { kind: "method" } & MethodFit<Method, Wanted>): void;
  <This extends object, Name extends string>(
    prototype: This,
    name: Name & (Name extends keyof This ? MethodFit<This[Name], Wanted> : unknown),
    descriptor: PropertyDescriptor,
  ): void;
}

/** Fits a parameter of any `Peer<M, Auth>`. A class does not know its world, so the method's word is taken for those. */
type Caller = SomePeer & { auth: never; send: never; request: never };

/** A caller gets a promise, so a method with a result has to be declared `async`. */
type Outcome<Result> = [Result] extends [never] ? unknown : Promise<Result>;

/** Makes calling a method on a client run it on the server, with the calling peer as one more argument. */
export function rpc<const Types extends readonly Type[] = [], Result = never>(
  direction: typeof toServer,
  parameters?: Types,
  options?: Omit<MethodOptions<Result, never>, "audience">,
): MethodDecorator<(...values: [...Values<Types>, Caller]) => Outcome<Result>>;
/** Makes calling a method on the server run it on each client that sees the object, or with `returns`, on its owner. */
export function rpc<const Types extends readonly Type[] = [], Result = never, T = Synchronisable>(
  direction: typeof toClient,
  parameters?: Types,
  options?: Omit<MethodOptions<Result, T>, "callers" | "durable" | "predict">,
): MethodDecorator<(...values: Values<Types>) => Outcome<Result>>;
export function rpc(direction: unknown, types: unknown = [], options: MethodOptions<unknown, never> = {}): unknown {
  checkParentheses("rpc", types);
  checkOption(direction === toServer || direction === toClient, "@rpc takes a direction first: toServer or toClient");
  checkOption(Array.isArray(types), "@rpc takes its parameters' types as a list, such as [t.int()]");
  checkKeys("This @rpc", options, [
    "returns",
    "timeoutMs",
    ...(direction === toServer ? ["callers", "durable", "predict"] : ["audience"]),
  ]);
  const {
    returns,
    callers = "owner",
    audience = returns ? "owner" : "everyone",
    timeoutMs,
    durable,
    predict,
  } = options;
  checkAudience("@rpc", audience);
  checkOption(callers === "owner" || callers === "everyone", 'The callers of @rpc must be "owner" or "everyone"');
  checkOption(!returns || audience === "owner", "A call to clients that returns a value goes to the owner alone");
  checkOption(timeoutMs === undefined || timeoutMs > 0, "The timeoutMs of @rpc must be above 0");
  return recorder("rpc", {
    kind: "method",
    direction,
    parameters: types.map((type) => checkCodec("Each parameter of @rpc", type)),
    returns: returns && checkCodec("The returns of @rpc", returns),
    callers,
    audience: audience as "everyone",
    timeoutMs,
    durable,
    predict,
    installStub,
  });
}
