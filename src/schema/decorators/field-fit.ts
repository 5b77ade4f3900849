// Whether the type given to `@sync` suits its field, as the compiler checks it.
import type { Quaternion } from "../../codec/t.js";
import type { Synchronisable } from "../synchronisable.js";

type ItemOf<Field> = Field extends Iterable<infer Item> ? Item : never;
type MemberOf<Field, Name> = Field extends unknown ? Field[Name & keyof Field] : never;
/** `state = "idle"` is a `string` to the compiler, and has to pass for an enum all the same. */
type Widened<T, Wide, Field> = Wide extends Field ? Wide : T;

/** What a `Field` may be declared as to be sent as `T`. Read-only collections will do, as the sender only reads them. */
type Sendable<T, Field = never> = T extends null
  ? null | undefined
  : T extends string
    ? Widened<T, string, Field>
    : T extends number
      ? Widened<T, number, Field>
      : T extends Synchronisable | ArrayBufferView | Date
        ? T
        : T extends readonly (infer Item)[]
          ? readonly Sendable<Item, ItemOf<Field>>[]
          : T extends ReadonlyMap<infer Key, infer Item>
            ? ReadonlyMap<Sendable<Key, MemberOf<ItemOf<Field>, "0">>, Sendable<Item, MemberOf<ItemOf<Field>, "1">>>
            : T extends ReadonlySet<infer Item>
              ? ReadonlySet<Sendable<Item, ItemOf<Field>>>
              : T extends Record<string, unknown>
                ? {
                    readonly [Name in keyof T as null extends T[Name] ? never : Name]: Sendable<
                      T[Name],
                      MemberOf<Field, Name>
                    >;
                  } & {
                    readonly [Name in keyof T as null extends T[Name] ? Name : never]?: Sendable<
                      T[Name],
                      MemberOf<Field, Name>
                    >;
                  }
                : T;

type RequiredNames<T> = { [Name in keyof T]-?: undefined extends T[Name] ? never : Name }[keyof T];
/** The cases of `T` that a value of `Field` is sent as. */
type CasesFor<Field, T> = T extends object ? (Field extends Sendable<T, Field> ? T : never) : never;
type Deeper = [never, 0, 1, 2, 3, 4, 5];

/** The required members of a `Field`, at any depth, that the receiver of a `T` would go without. */
type LeftOut<Field, T, Depth extends number = 6> = [Depth] extends [never]
  ? never
  : unknown extends T
    ? never
    : Field extends Synchronisable | ArrayBufferView | Date
      ? never
      : Field extends Iterable<infer Item> & object
        ? Field extends ReadonlyMap<infer Key, infer Value>
          ?
              | LeftOut<Key, MemberOf<ItemOf<T>, "0">, Deeper[Depth]>
              | LeftOut<Value, MemberOf<ItemOf<T>, "1">, Deeper[Depth]>
          : Field extends readonly unknown[] | ReadonlySet<unknown>
            ? LeftOut<Item, ItemOf<T>, Deeper[Depth]>
            : LeftOutOfCases<Field, CasesFor<Field, T>, Depth>
        : Field extends object
          ? LeftOutOfCases<Field, CasesFor<Field, T>, Depth>
          : never;

/** Nothing is left out if any one case carries it all. */
type LeftOutOfCases<Field, Cases, Depth extends number> = true extends (
  Cases extends unknown
    ? [LeftOutOfStruct<Field, Cases, Depth>] extends [never]
      ? true
      : false
    : never
)
  ? never
  : Cases extends unknown
    ? LeftOutOfStruct<Field, Cases, Depth>
    : never;

/** A quaternion's other members, such as three.js's, can all be worked out from its four. */
type LeftOutOfStruct<Field, T, Depth extends number> = keyof Quaternion extends keyof T
  ? never
  : Field extends T
    ? T extends Field
      ? never
      : LeftOutOfMembers<Field, T, Depth>
    : LeftOutOfMembers<Field, T, Depth>;

type LeftOutOfMembers<Field, T, Depth extends number> =
  | Exclude<RequiredNames<Field>, keyof T>
  | { [Name in keyof Field & keyof T]: LeftOut<Field[Name], T[Name], Deeper[Depth]> }[keyof Field & keyof T];

/** The failing branches have no alias, so that the compiler prints their sentences. */
export type Fit<Field, T> = unknown extends T
  ? unknown
  : [Field] extends [Sendable<T, Field> | (null extends T ? undefined : never)]
    ? [LeftOut<Field, T>] extends [never]
      ? unknown
      : { "The t.struct given to @sync lacks these members. Add them, or give it a make": LeftOut<Field, T> }
    : { "The type given to @sync does not fit this field": never };
