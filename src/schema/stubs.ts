import { bindingOf } from "./binding.js";
import { isOptimistic, runningEffect } from "./effects.js";
import type { Members } from "./field.js";
import { type Class, notSpawned } from "./synchronisable.js";

const stubs = new WeakSet<object>();

/**
 * Puts a stub in front of every definition of an `@rpc` method, overrides included. On the calling side the outermost one
 * sends the call. On the other side they all step aside, so `super` works as usual.
 */
export function installStub(prototype: object | null, name: string, Listed: Class): void {
  if (!prototype) return;
  installStub(Object.getPrototypeOf(prototype), name, Listed);
  const method: unknown = Object.getOwnPropertyDescriptor(prototype, name)?.value;
  if (typeof method !== "function" || stubs.has(method)) return;
  function stub(this: object, ...values: unknown[]): unknown {
    const binding = bindingOf(this);
    const procedure = binding?.schema.methods.get(name);
    const effect = runningEffect;
    const run = (): unknown => (method as (...values: unknown[]) => unknown).apply(this, values);
    // The server's own run makes the calls that an optimistic one comes to.
    if (isOptimistic && procedure) return procedure.predict ? run() : undefined;
    if (binding && procedure && procedure.direction === binding.calls) return binding.call(procedure, values, effect);
    // An ancestor's other subclasses may not have made it a call.
    if (!binding && this instanceof Listed) throw notSpawned(this);
    if (!effect || !binding || !procedure) return run();
    // It stands for the owner's own call, which would have come with its caller.
    if (effect.peer) values[procedure.parameters.length] ??= effect.peer;
    return effect.calls.runOnce(effect.input, procedure, binding.id, true, run);
  }
  stubs.add(stub);
  (prototype as Members)[name] = stub;
}
