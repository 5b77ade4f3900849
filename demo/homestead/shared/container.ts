import { type Peer, Refusal, rpc, Synchronisable, sync, type Type, t, toClient, toServer } from "synchronisable";
import { mayOpen } from "./rights.js";

export const ITEMS = ["wood", "stone", "wheat", "bag"] as const;
export const STACK_SIZE = 30;
export type Item = (typeof ITEMS)[number];
export type Goods = Exclude<Item, "bag">;

export interface Stack {
  item: Item;
  count: number;
  /** What is inside, if the item is a bag. */
  bag: Container | null;
}

const stack: Type<Stack> = t.struct({ item: t.enum(ITEMS), count: t.int(), bag: t.ref(() => Container) });

/** A backpack, a bag, or the inside of a chest. Its parent decides who sees it and who may open it. */
export class Container extends Synchronisable {
  @sync(toClient) isBag = false;
  @sync(toClient, t.array(t.nullable(stack))) slots: (Stack | null)[];

  constructor(size: number = 0) {
    super();
    this.slots = Array.from({ length: size }, () => null);
  }

  /** Moves, merges or swaps. `item` is what the player saw there, as another may have changed the slot since. */
  @rpc(toServer, [t.int(), t.enum(ITEMS), t.ref(() => Container), t.int()], { predict: true, callers: "everyone" })
  move(from: number, item: Item, target: Container | null, to: number, caller?: Peer): void {
    if (!target || !(to in target.slots)) throw new Refusal("That does not go there");
    if (caller && !(mayOpen(caller, this) && mayOpen(caller, target))) throw new Refusal("That is locked");
    const [moved, displaced] = [this.slots[from], target.slots[to]];
    if (moved?.item !== item) throw new Refusal("Somebody was quicker");
    if (moved === displaced) return;
    if ((item === "bag" && target.isBag) || (displaced?.item === "bag" && this.isBag))
      throw new Refusal("A bag does not fit in a bag");

    if (displaced?.item === item && item !== "bag") {
      const count = Math.min(moved.count, STACK_SIZE - displaced.count);
      displaced.count += count;
      moved.count -= count;
      if (moved.count === 0) this.slots[from] = null;
    } else {
      this.put(from, displaced);
      target.put(to, moved);
    }
  }

  put(index: number, stack: Stack | null): void {
    this.slots[index] = stack;
    // Only the server has a world. A page finds the bag through the slot, so it need not wait for this.
    if (this.world && stack?.bag) this.world.setParent(stack.bag, this);
  }

  /** Adds all of it, or refuses. */
  add(item: Goods, count: number): void {
    const started = this.slots.find((each) => each?.item === item && each.count + count <= STACK_SIZE);
    if (started) started.count += count;
    else if (this.slots.includes(null)) this.put(this.slots.indexOf(null), { item, count, bag: null });
    else throw new Refusal("Your backpack is full");
  }

  /** Takes all of it, or refuses. */
  pay(price: Partial<Record<Goods, number>>): void {
    const parts = Object.entries(price);
    for (const [item, count] of parts) {
      const held = this.slots.reduce((sum, each) => sum + (each?.item === item ? each.count : 0), 0);
      if (held < count) throw new Refusal(`You need ${count - held} more ${item} in your backpack`);
    }
    for (let [item, owed] of parts) {
      for (const [index, each] of this.slots.entries()) {
        if (each?.item !== item) continue;
        const count = Math.min(owed, each.count);
        owed -= count;
        each.count -= count;
        if (each.count === 0) this.slots[index] = null;
      }
    }
  }
}
