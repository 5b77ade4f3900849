import { Refusal, rpc, Synchronisable, saved, sync, t, toClient, toServer } from "synchronisable";
import { Container } from "./container.js";
import { DESIGNS, type Design } from "./designs.js";
import { Land } from "./land.js";

/** Owned by an account, so it stays its builder's while they are away. Only the owner may make its calls. */
export class Building extends Synchronisable {
  @sync(toClient, t.enum(DESIGNS)) design: Design = "chest";
  @sync(toClient, t.int()) tile = 0;
  @sync(toClient) builder = "";
  @sync(toClient) locked = false;
  /** A chest's inside. It reads `null` for those who are locked out. */
  @sync(
    toClient,
    t.ref(() => Container),
  )
  store: Container | null = null;
  @saved(t.ref(() => Land)) land: Land | null = null;

  @rpc(toServer, [t.boolean()], { predict: true })
  lock(locked: boolean): void {
    this.locked = locked;
  }

  @rpc(toServer)
  demolish(): void {
    const holdsGoods = (container: Container | null): boolean =>
      !!container?.slots.some((stack) => stack && (!stack.bag || holdsGoods(stack.bag)));
    if (holdsGoods(this.store)) throw new Refusal("Empty the chest first");
    if (this.land) this.land.cover[this.tile] = "none";
    this.world.despawn(this);
  }
}
