import type { References } from "../codec/codec.js";
import type { Holder } from "../codec/holders.js";
import type { Ref } from "../codec/snapshot.js";
import type { Direction } from "./direction.js";
import type { Effect } from "./effects.js";
import type { Procedure } from "./procedures.js";
import type { Schema } from "./schema.js";
import { type Placement, placementOf, type Synchronisable } from "./synchronisable.js";

/** What ties an instance to the world or client that it lives in. */
export interface Binding extends Placement {
  readonly instance: Synchronisable;
  /** By field index. Made only for fields that hold objects. */
  holders: Holder[] | null;
  readonly ref: Ref;
  readonly schema: Schema;
  /** False once it has been despawned, or has left this client. */
  readonly alive: boolean;
  /** The direction of the calls that this side sends. */
  readonly calls: Direction;
  call(procedure: Procedure, values: unknown[], effect?: Effect): unknown;
}

export const bindingOf = placementOf as (instance: unknown) => Binding | undefined;

/** For snapshots that stay on this side: they hold on to the instances themselves, and hide none. */
export const LOCAL_REFERENCES: References = { refTo: (value) => bindingOf(value)?.ref, hides: () => false };
