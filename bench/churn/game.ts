import { bidirectional, message, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";

export class Walker extends Synchronisable {
  @sync(bidirectional, t.fixed(0.01)) x = 0;
  @sync(toClient, t.array(t.string()), { audience: "owner" }) bag: string[] = [];

  @rpc(toServer, [t.string()], { returns: t.int() })
  async pick(item: string): Promise<number> {
    return this.bag.push(item);
  }
}

export const shared = {
  classes: { Walker },
  messages: { chat: message(t.string()), unanswered: message(t.int(), t.int()) },
};
