import type { Codec } from "../codec/codec.js";
import { checkOption } from "../errors.js";
import { byName, type DeclaredClass } from "./declared-class.js";
import type { MethodDeclaration } from "./decorators/declarations.js";
import type { Messages } from "./decorators/message.js";
import { type ProcedureDescription, procedureLabel } from "./description.js";
import type { Schema } from "./schema.js";

/** Anything that one side can ask of the other. Its index is its name on the wire. */
export interface Procedure extends Partial<Omit<MethodDeclaration, "kind">> {
  readonly kind: "message" | "method";
  readonly index: number;
  readonly name: string;
  /** Such as `Ship.buy()` or `message "chat"`. */
  readonly label: string;
  readonly schema?: Schema;
  readonly parameters: Codec[];
}

/** The named messages, and then each class's calls. */
export function describeProcedures(messages: Messages, classes: DeclaredClass[]): ProcedureDescription[] {
  const named = byName(Object.entries(messages)).map(([name, message]) => {
    checkOption(Object(message) === message && "body" in message, `messages.${name} must be made with message(…)`);
    return { name, parameters: message.body ? [message.body.description] : [], returns: message.reply?.description };
  });
  const calls = classes.flatMap(({ name: className, methods }) =>
    Array.from(methods, ([name, method]) => describeProcedure({ ...method, name }, className)),
  );
  return [...named, ...calls];
}

export function describeProcedure(
  { name, direction, parameters, returns }: Pick<Procedure, "name" | "direction" | "parameters" | "returns">,
  className?: string,
): ProcedureDescription {
  return {
    name,
    className,
    direction,
    parameters: parameters.map((codec) => codec.description),
    returns: returns?.description,
  };
}

export function bindProcedure(
  description: ProcedureDescription,
  index: number,
  messages: Messages,
  schemas: Schema[],
): Procedure {
  const { name, className } = description;
  const named = { index, name, label: procedureLabel(description) };
  const schema = schemas.find((each) => each.name === className);
  if (!schema) {
    const { body, reply, durable } = messages[name];
    return { ...named, kind: "message", parameters: body ? [body as Codec] : [], returns: reply as Codec, durable };
  }
  const procedure = { ...(schema.declared.methods.get(name) as MethodDeclaration), ...named, schema };
  schema.methods.set(name, procedure);
  return procedure;
}
