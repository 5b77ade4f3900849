import { SyncError } from "../errors.js";
import { checkDirection, type Direction, toClient } from "./direction.js";
import type { Group } from "./group.js";

/** The server adds its `world` and `peer` types here, so that this layer need not import them. */
// biome-ignore lint/suspicious/noEmptyInterface: filled by declaration merging
export interface ServerTypes {}
type ServerType<Name> = Name extends keyof ServerTypes ? ServerTypes[Name] : unknown;
export type SomePeer = ServerType<"peer">;
export type SomeWorld = ServerType<"world">;

/** A peer's `id`, `"everyone"`, or `null` for none. */
export type OwnerID = number | "everyone" | null;

/** What `identify` has returned for a player. */
export type Identity = string | number;

export type Audience<T = Synchronisable> = "everyone" | "owner" | Group<T> | ((peer: SomePeer, instance: T) => boolean);

/** What an instance's own members read, once it lives in a world or a client. */
export interface Placement {
  readonly id: number;
  readonly classID: number;
  readonly ownerID: OwnerID;
  readonly objectMode: Direction;
  readonly owner?: SomePeer | null;
  readonly world?: SomeWorld;
  readonly isOwner?: boolean;
  setObjectMode(mode: Direction): void;
}

const BINDING = Symbol("binding");
/** Holds this copy's `BINDING`, which is how classes from another copy of the package are told apart. */
const PACKAGE = Symbol.for("synchronisable.package");

/** Before its first spawn, an instance holds the mode that it was given, or null. */
type Bound = { [BINDING]: Placement | Direction | null };

export function placementOf(instance: unknown): Placement | undefined {
  const binding = (instance as Bound | undefined)?.[BINDING];
  return typeof binding === "object" && binding !== null ? binding : undefined;
}

export function presetModeOf(instance: object): Direction | null {
  const binding = (instance as Bound)[BINDING];
  return typeof binding === "number" ? binding : null;
}

export function bind(instance: object, binding: Placement): void {
  (instance as Bound)[BINDING] = binding;
}

/** Gives a stand-in the IDs and owner of the object that it stands for. */
export function shareBinding(instance: object, binding: Placement): void {
  Object.defineProperty(instance, BINDING, { value: binding });
}

export function isSynchronisable(value: unknown): value is Synchronisable {
  return (value as { [PACKAGE]?: symbol } | undefined)?.[PACKAGE] === BINDING;
}

export function isFromAnotherCopy(value: object): boolean {
  return PACKAGE in value && !isSynchronisable(value);
}

export const RESERVED_NAMES =
  /* @__PURE__ */ "objectID classID ownerID objectMode setObjectMode owner world isOwner __proto__".split(" ");

export interface Synchronisable {
  /** Unique in its world and never reused. 0 until the object is spawned. */
  readonly objectID: number;
  readonly classID: number;
  readonly ownerID: OwnerID;
  /** A field moves in the direction `field.direction & objectMode`. */
  readonly objectMode: Direction;
  /** On the server: the peer that owns it. */
  readonly owner: SomePeer | null;
  /** On the server, once it is spawned. */
  readonly world: SomeWorld;
  /** On a client: whether this client owns it. */
  readonly isOwner: boolean;
  setObjectMode(mode: Direction): void;
  /** Runs once on the receiving side, after the first values are in. Returning `false` refuses the object. */
  create(): unknown;
  /** Runs on the receiving side when the object goes. */
  destroy(): void;
}

export type Class<T = Synchronisable> = abstract new (...values: never[]) => T;

export interface SynchronisableClass {
  new (): Synchronisable;
  /** The base class for something that must also extend `Base`. */
  mixin<Base extends Class<object>>(
    Base: Base,
  ): Omit<Base, "prototype"> & (new (...values: ConstructorParameters<Base>) => InstanceType<Base> & Synchronisable);
}

type Parent = new (...values: unknown[]) => { create?(): unknown; destroy?(...values: unknown[]): void };

function mixin(Base: Parent): Parent {
  return class Synchronisable extends Base {
    constructor(...values: unknown[]) {
      super(...values);
      // Not enumerable, so that logging, spreading or comparing an object does not drag in its world.
      Object.defineProperty(this, BINDING, { value: null, writable: true });
    }

    get [PACKAGE](): symbol {
      return BINDING;
    }
    get objectID(): number {
      return placementOf(this)?.id ?? 0;
    }
    get classID(): number {
      return placementOf(this)?.classID ?? 0;
    }
    get ownerID(): OwnerID {
      return placementOf(this)?.ownerID ?? null;
    }
    get objectMode(): Direction {
      return placementOf(this)?.objectMode ?? presetModeOf(this) ?? toClient;
    }
    get owner(): SomePeer | null {
      return placementOf(this)?.owner ?? null;
    }
    get world(): SomeWorld | undefined {
      return placementOf(this)?.world;
    }
    get isOwner(): boolean {
      return placementOf(this)?.isOwner ?? false;
    }

    setObjectMode(mode: Direction): void {
      checkDirection("setObjectMode", mode);
      const binding = placementOf(this);
      if (binding) binding.setObjectMode(mode);
      else (this as unknown as Bound)[BINDING] = mode;
    }

    override create(): unknown {
      return super.create?.();
    }

    override destroy(...values: unknown[]): void {
      super.destroy?.(...values);
    }
  };
}

/** The base of every class with `@sync` fields. */
export const Synchronisable = Object.assign(mixin(class {}), { mixin }) as unknown as SynchronisableClass;

export function nameOf(instance: unknown): string {
  return (instance as object | undefined)?.constructor?.name ?? String(instance);
}

export function notSpawned(instance: unknown): SyncError {
  if (Object(instance) !== instance)
    return new SyncError("not-spawned", `Expected a spawned object, not ${String(instance)}`);
  return new SyncError("not-spawned", `This ${nameOf(instance)} has not been spawned here, or has been despawned`);
}
