import type { Codec, Type } from "../../codec/codec.js";
import { isObject } from "../../codec/snapshot.js";
import { checkOption, SyncError } from "../../errors.js";
import type { Direction } from "../direction.js";
import type { InputRules } from "../input-rules.js";
import { type Audience, type Class, RESERVED_NAMES, type SomePeer, type Synchronisable } from "../synchronisable.js";
import "reflect-metadata/lite";

// tsc passes decorators no metadata object without this symbol, and other compilers fall back on this very one.
(Symbol as { metadata: symbol }).metadata ??= Symbol.for("Symbol.metadata");

const KEY = "synchronisable:members";

export type Names = string | readonly string[];

export function checkNames(where: string, names: unknown = []): void {
  checkOption(
    [names].flat().every((name) => typeof name === "string"),
    `The was of ${where} is a name, or a list of names`,
  );
}

export interface FieldOptions<Value, T> {
  /** Who receives the field. Others read its initial value. */
  audience?: Audience<T>;
  /** Checks a client's write on the server, and returns the value to store. Return `previous`, or throw, to refuse. */
  validate?(next: Value, previous: Value, instance: T, peer: SomePeer): Value;
  /** How `Motion` displays its numbers: between two known states, or carried on from the last one. */
  smooth?: "interpolate" | "reckon-linear" | "reckon-bezier";
  /** For a reckoned field: it is sent only when extrapolating it would be off by more than this. */
  tolerance?: number;
  /** Whether a saved world keeps it. Default: yes, unless it is `toServer` or a getter without a setter. */
  saved?: boolean;
  /** Its earlier name or names, under which a save may have it. */
  was?: Names;
}

export interface FieldDeclaration extends FieldOptions<unknown, Synchronisable> {
  kind: "field";
  direction: Direction;
  codec: Codec | undefined;
}

export interface MethodOptions<Result, T> {
  returns?: Type<Result>;
  /** Who may call it on the server. Default `"owner"`. */
  callers?: "owner" | "everyone";
  /** Which of the clients that see the object run it. */
  audience?: Audience<T>;
  /** How long the caller waits for the answer. Default 10,000. */
  timeoutMs?: number;
  /** With `false`, its result does not wait for a saved world's storage. */
  durable?: boolean;
  /** It also runs on the caller, at once and on top of each frame, until the server has dealt with it. */
  predict?: boolean;
}

export interface MethodDeclaration extends MethodOptions<unknown, Synchronisable> {
  kind: "method";
  direction: Direction;
  parameters: Codec[];
  returns: Codec | undefined;
  /** It comes with the declaration, so that a game without calls carries none of it. */
  installStub(prototype: object, name: string, Listed: Class): void;
}

export interface StepDeclaration {
  kind: "step";
  input: Codec;
  /** It comes with the declaration, so that a game without prediction carries none of it. */
  makeRules(label: string): InputRules;
}

/** A field that is saved and never sent. */
export interface SavedDeclaration {
  kind: "saved";
  codec: Codec | undefined;
  was?: Names;
}

export type Declaration = FieldDeclaration | SavedDeclaration | MethodDeclaration | StepDeclaration;
type Declarations = Map<string, Declaration>;

/** What the initialisers of `@sync` fields have returned. Only standard decorators get to see that. */
export const initialised = new WeakSet<object>();

function noteInitialised(value: unknown): unknown {
  if (isObject(value)) initialised.add(value);
  return value;
}

/** A decorator of either dialect that only records `declaration`. */
export function recorder(decorator: string, declaration: Declaration): (...values: unknown[]) => unknown {
  return (target, key, descriptor) => {
    const context = typeof key === "object" ? (key as ClassMemberDecoratorContext) : undefined;
    const name = context ? context.name : key;
    const refuse = (problem: string): never => {
      throw new SyncError("bad-decorator", `@${decorator} cannot go on "${String(name)}": ${problem}`);
    };
    const isMethod = context
      ? context.kind === "method"
      : typeof (descriptor as PropertyDescriptor | undefined)?.value === "function";
    if (key === undefined || (context?.kind as string) === "class") {
      throw new SyncError("bad-decorator", `@${decorator} cannot go on a class: put it on each member`);
    }
    if (context ? context.static : typeof target === "function") refuse("it is static. Put it on an instance member");
    if (context?.private) refuse("#private members cannot be reached. Use TypeScript's `private`");
    if (typeof name !== "string") refuse("it needs a member with a plain name");
    if (isMethod === (declaration.kind === "field" || declaration.kind === "saved")) {
      refuse(isMethod ? "it is a method. Use @rpc for methods" : "it is not a method. Use @sync for fields");
    }
    if ([...RESERVED_NAMES, "create", "destroy"].includes(name as string)) throw reservedName(`"${String(name)}"`);
    const holder = (context ? context.metadata : target) ?? refuse("the compiler passed no metadata. Use decorate()");
    const declarations: Declarations = Reflect.getOwnMetadata(KEY, holder) ?? new Map();
    const twin = declarations.get(name as string);
    if (twin && (twin.kind === "saved") !== (declaration.kind === "saved"))
      refuse("it has both @sync and @saved. @sync alone saves it");
    Reflect.defineMetadata(KEY, declarations.set(name as string, declaration), holder);
    const isNumber = declaration.kind === "field" && declaration.codec?.steps;
    return context?.kind === "field" && !isNumber ? noteInitialised : undefined;
  };
}

export function reservedName(label: string): SyncError {
  return new SyncError("reserved-name", `${label} is a member of Synchronisable itself: give yours another name`);
}

/** What a class and its ancestors declare. The nearest declaration of a name wins. */
export function declarationsOf(Class: Class<object>): Declarations {
  if (!Class.prototype) return new Map();
  const declarations = declarationsOf(Object.getPrototypeOf(Class));
  const metadata = Object.hasOwn(Class, Symbol.metadata) && Class[Symbol.metadata];
  for (const holder of [metadata, Class.prototype]) {
    const own: Declarations | undefined = holder ? Reflect.getOwnMetadata(KEY, holder) : undefined;
    for (const [name, declaration] of own ?? []) declarations.set(name, declaration);
  }
  return declarations;
}
