import type { Field } from "../../schema/field.js";
import type { Peer } from "../peer.js";

/** Who could see a despawned object at that moment, and which of its fields. */
export class Witnesses {
  /** Rising, as peers are listed in the order of their IDs. */
  private readonly peerIDs: number[] = [];
  private readonly fields: boolean[][] = [];

  /** `everyone` is whether every peer saw the object itself. */
  constructor(readonly everyone: boolean) {}

  add({ id }: Peer, fields: boolean[] | undefined): void {
    this.peerIDs.push(id);
    if (fields) this.fields.push(fields);
  }

  has(peer: Peer): boolean {
    return this.placeOf(peer) >= 0;
  }

  sawField(peer: Peer, { index }: Field): boolean {
    return this.fields[this.placeOf(peer)]?.[index] === true;
  }

  private placeOf({ id }: Peer): number {
    const { peerIDs } = this;
    let low = 0;
    for (let high = peerIDs.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (peerIDs[middle] < id) low = middle + 1;
      else high = middle;
    }
    return peerIDs[low] === id ? low : -1;
  }
}

export const NO_WITNESSES = /* @__PURE__ */ new Witnesses(false);
