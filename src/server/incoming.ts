import { Capture, type Codec } from "../codec/codec.js";
import { Presenter } from "../codec/show.js";
import { collectRefs, detach, type Ref, type Snapshot } from "../codec/snapshot.js";
import { asProtocolError } from "../protocol/packets.js";
import type { Capturer } from "./capturer.js";
import type { Entry } from "./entry.js";
import type { Objects } from "./objects.js";
import type { Peer } from "./peer.js";
import type { Visibility } from "./visibility.js";

/** Turns what a peer sent into the game's values. A peer can name only what it can see. */
export class Incoming {
  private readonly check: Capture;

  constructor(
    private readonly objects: Objects,
    private readonly visibility: Visibility,
    capturer: Capturer,
  ) {
    this.check = new Capture(capturer.references);
  }

  visibleEntry(peer: Peer, objectID: number): Entry | undefined {
    const entry = this.objects.population.byID.get(objectID);
    return entry && peer.connection.knowledge.knows(entry) && this.visibility.sees(peer, entry) ? entry : undefined;
  }

  /** For a write, `field.present` is the value that it replaces: a hidden reference may be left in place. */
  value(peer: Peer, label: string, codec: Codec | undefined, value: Snapshot, field?: { present: Snapshot }): unknown {
    if (typeof value !== "object" || !codec) return value;
    const resolve = ({ id }: Ref): object | null => {
      const kept = field && codec.namesRefs && collectRefs(field.present, []).includes(id);
      return (kept ? this.objects.population.byID.get(id) : this.visibleEntry(peer, id))?.object ?? null;
    };
    const shown = new Presenter(resolve).show(field ? detach(value) : value);
    try {
      // Only now can a reference be seen to be of the wrong class.
      if (codec.holdsRefs) this.check.run(codec, shown, undefined, !!field);
    } catch (problem) {
      throw asProtocolError(problem, label);
    }
    return shown;
  }
}
