import type { ServerObject } from "../state/server-object.js";

export interface Arrival {
  readonly object: ServerObject;
  /** The tick since which it has been waiting. */
  readonly since: number;
}

/**
 * The common objects that wait to be sent to one peer. Only the few at the front are ranked at a send, so that letting a
 * large world through a small budget takes time in proportion to its size.
 */
export class WaitingArrivals {
  private readonly all = new Map<ServerObject, Arrival>();
  private front: Arrival[] = [];
  /** The others, in the order in which they come forward, from `next` on. */
  private rest: Arrival[] = [];
  private next = 0;
  /** How many have been waiting since `openedAt`, and so belong to the first state. */
  first = 0;

  constructor(private readonly openedAt: number) {}

  get size(): number {
    return this.all.size;
  }

  get objects(): Iterable<ServerObject> {
    return this.all.keys();
  }

  get(object: ServerObject): Arrival | undefined {
    return this.all.get(object);
  }

  add(object: ServerObject, since: number): void {
    if (this.all.has(object)) return;
    const arrival = { object, since };
    this.all.set(object, arrival);
    this.front.push(arrival);
    if (since <= this.openedAt) this.first++;
  }

  /** Returns whether it was waiting. */
  remove(object: ServerObject): boolean {
    if ((this.all.get(object)?.since ?? Infinity) <= this.openedAt) this.first--;
    return this.all.delete(object);
  }

  /** Between `count` and twice as many, if there are so many. Those that are no longer `wanted` go. */
  takeFront(
    count: number,
    wanted: (object: ServerObject) => boolean,
    scoreOf: (arrival: Arrival) => number,
  ): Arrival[] {
    const waits = (arrival: Arrival): boolean => {
      if (this.all.get(arrival.object) !== arrival) return false;
      return wanted(arrival.object) || !this.remove(arrival.object);
    };
    const front = this.front.filter(waits);
    if (front.length > 2 * count) {
      front.sort((a, b) => scoreOf(b) - scoreOf(a));
      this.rest = this.rest.slice(this.next).filter(waits).concat(front.splice(count));
      this.next = 0;
    }
    for (; front.length < count && this.next < this.rest.length; this.next++) {
      if (waits(this.rest[this.next])) front.push(this.rest[this.next]);
    }
    if (this.next > 0 && this.next === this.rest.length) this.rest.length = this.next = 0;
    this.front = front;
    return front;
  }
}
