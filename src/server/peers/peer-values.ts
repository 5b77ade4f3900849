import { Applier } from "../../codec/apply.js";
import { Capture, type Codec, traitsOf } from "../../codec/codec.js";
import { collectRefs, type Ref, type Snapshot } from "../../codec/snapshot.js";
import { callbackFailed } from "../../errors.js";
import { objectGone, Rejection } from "../../protocol/failure.js";
import { ABSENT } from "../../protocol/state-table.js";
import type { Field } from "../../schema/field.js";
import type { Procedure } from "../../schema/procedures.js";
import { asProtocolError } from "../../transport/packet.js";
import type { Peer } from "../peer.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import type { Visibility } from "../visibility/visibility.js";

/** What a peer is told of a value that has come out `ABSENT`. */
export function notMade(label: string): Rejection {
  return new Rejection("call-failed", `The server could not make a value of ${label}`);
}

/** Turns what a peer sent into the game's values. A peer can name only what it can see. */
export class PeerValues {
  private readonly check: Capture;

  constructor(
    private readonly objects: WorldObjects,
    private readonly visibility: Visibility,
    capturer: Capturer,
    private readonly problems: Problems,
  ) {
    this.check = new Capture(capturer.references);
  }

  visibleObject(peer: Peer, objectID: number): ServerObject | undefined {
    const object = this.objects.get(objectID);
    return object && this.visibility.rules.isKnownTo(peer, object) && this.visibility.sees(peer, object)
      ? object
      : undefined;
  }

  /** The object that a peer asks something of. Throws what that peer may be told. */
  target(
    peer: Peer,
    objectID: number,
    { label, schema, callers }: Pick<Procedure, "label" | "schema" | "callers">,
  ): ServerObject {
    const object = this.visibleObject(peer, objectID);
    // Hidden and despawned get one answer, which gives nothing away.
    if (!object || object.schema !== schema) throw objectGone(label);
    if (peer.seesAll && !this.visibility.seesByRight(peer, object))
      throw new Rejection("not-owner", `${label} cannot be called on an object that only seesAll shows`);
    if (callers !== "everyone" && !object.isOwnedBy(peer))
      throw new Rejection("not-owner", `${label} is for the owner`);
    return object;
  }

  /**
   * Gives `ABSENT` for a value that the game's own class will not take. For a write, `present` is the value that it
   * replaces: a hidden reference may be left in place.
   */
  value(
    peer: Peer,
    label: string,
    codec: Codec | undefined,
    value: Snapshot,
    write?: { field: Field; present: Snapshot },
  ): unknown {
    if (typeof value !== "object" || !codec) return value;
    const { holdsRefs, namesRefs } = traitsOf(codec);
    const kept = write && namesRefs ? collectRefs(write.present, []) : [];
    const resolve = ({ id }: Ref): object | null => {
      const object = kept.includes(id) ? this.objects.get(id) : this.visibleObject(peer, id);
      return object ? this.objects.handOut(object) : null;
    };
    let shown: unknown;
    try {
      shown = new Applier(resolve).copy(value);
    } catch (cause) {
      // A struct's `make`, or a setter of what that made, has thrown.
      this.problems.once(this, label, () => callbackFailed(`Making a value of ${label}`, cause));
      return ABSENT;
    }
    try {
      // Only now can a reference be seen to be of the wrong class.
      if (holdsRefs) this.check.run(codec, shown, undefined, write?.field);
    } catch (problem) {
      throw asProtocolError(problem, label);
    }
    return shown;
  }
}
