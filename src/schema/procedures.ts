import type { Codec } from "../codec/codec.js";
import { t } from "../codec/t.js";
import { number } from "../codec/types/numbers.js";
import { checkOption } from "../errors.js";
import type { MethodDeclaration } from "./decorators/declarations.js";
import type { Messages } from "./decorators/message.js";
import { type Direction, toServer } from "./direction.js";
import { runningEffect } from "./effects.js";
import type { Members } from "./field.js";
import { byName, type Schema } from "./schema.js";
import { bindingOf, notSpawned } from "./synchronisable.js";

/** Anything that one side can ask of the other. Its index is its name on the wire. */
export interface Procedure extends Partial<Omit<MethodDeclaration, "kind">> {
  readonly kind: "message" | "method" | "spawn" | "despawn";
  readonly index: number;
  readonly name: string;
  /** Such as `Ship.buy()` or `message "chat"`. */
  readonly label: string;
  readonly schema?: Schema;
  readonly parameters: Codec[];
}

export function listProcedures(messages: Messages, schemas: Schema[]): Procedure[] {
  const procedures: Procedure[] = [];
  const add = (procedure: Omit<Procedure, "index">): Procedure => {
    procedures.push({ ...procedure, index: procedures.length });
    return procedures[procedures.length - 1];
  };
  for (const [name, message] of byName(Object.entries(messages))) {
    checkOption(Object(message) === message && "body" in message, `messages.${name} must be made with message(…)`);
    const parameters = message.body ? [message.body as Codec] : [];
    add({ kind: "message", name, label: `message "${name}"`, parameters, returns: message.reply as Codec });
  }
  for (const schema of schemas) {
    for (const [name, method] of schema.declaredMethods) {
      schema.methods.set(name, add({ ...method, name, schema, label: `${schema.name}.${name}()` }));
    }
    const { name, fields } = schema;
    const shared = { name, schema, direction: toServer as Direction };
    // For each field: a list of its value, or else, for one too large to send, the hash of what it has to start as.
    const parameters = fields.flatMap(({ codec }) => [t.array(codec, { max: 1 }), t.nullable(t.int())] as Codec[]);
    schema.spawn = add({ ...shared, kind: "spawn", label: `spawn(${name})`, parameters, returns: number });
    schema.despawn = add({ ...shared, kind: "despawn", label: `despawn(${name})`, parameters: [] });
  }
  return procedures;
}

const stubs = new WeakSet<object>();

/**
 * Puts a stub in front of every definition of a class's `@rpc` methods, overrides included. On the calling side the
 * outermost one sends the call. On the other side they all step aside, so `super` works as usual.
 */
export function installStubs(prototype: object | null, schema: Schema): void {
  if (!prototype) return;
  for (const [name] of schema.declaredMethods) {
    const method: unknown = Object.getOwnPropertyDescriptor(prototype, name)?.value;
    if (typeof method !== "function" || stubs.has(method)) continue;
    function stub(this: object, ...values: unknown[]): unknown {
      const binding = bindingOf(this);
      const procedure = binding?.schema.methods.get(name);
      const effect = runningEffect;
      if (binding && procedure && procedure.direction === binding.calls) return binding.call(procedure, values, effect);
      // An ancestor's other subclasses may not have made it a call.
      if (!binding && this instanceof schema.Class) throw notSpawned(this);
      const run = (): unknown => (method as (...values: unknown[]) => unknown).apply(this, values);
      if (!effect || !binding || !procedure) return run();
      // It stands for the owner's own call, which would have come with its caller.
      if (effect.peer) values[procedure.parameters.length] ??= effect.peer;
      return effect.calls.runOnce(effect.input, procedure, binding.id, true, run);
    }
    stubs.add(stub);
    (prototype as Members)[name] = stub;
  }
  installStubs(Object.getPrototypeOf(prototype), schema);
}
