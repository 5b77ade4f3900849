import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import { ReckoningSender } from "./sender.js";

/** Runs a sender for each class with reckoned fields, and tells it when an object's past says nothing of its course. */
export class Reckoning {
  /** By ClassID less one. */
  private readonly senders: (ReckoningSender | undefined)[];

  constructor(objects: WorldObjects, capturer: Capturer, tickRate: number) {
    const { tables, log } = capturer;
    this.senders = tables.map((table) => (table.schema.reckons ? new ReckoningSender(table, tickRate) : undefined));
    if (!this.senders.some(Boolean)) return;
    const forget = (object: ServerObject): void => this.senderOf(object)?.forget(object.row);
    objects.spawned.add((object) => this.senderOf(object)?.add(object.row));
    objects.jumped.add(forget);
    // The look before this one was too long ago to give a velocity.
    objects.handedOut.add((object) => object.asleep && !object.touched && forget(object));
    capturer.scanning.add((tick) => {
      for (const sender of this.senders) sender?.run(tick, capturer.turn, capturer.period);
    });
    capturer.capturingAside.add((object) => {
      forget(object);
      this.senderOf(object)?.look(object.row, log.tick);
    });
    capturer.revealing.add((object) => {
      // A velocity would give away where a hidden object was, as a delta would.
      const secret = object.mayHaveBeenSecret(log.tick) || object.schema.guarded || object.schema.grouped;
      if (object.asleep || (secret && this.senderOf(object)?.tellsOfPast(object.row))) forget(object);
    });
  }

  senderOf(object: ServerObject): ReckoningSender | undefined {
    return this.senders[object.classID - 1];
  }
}
