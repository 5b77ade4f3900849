import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";

/**
 * A write edits a value in place only if no other field has it. Sends find that out, but since the last one the game may
 * have put the value into an object that it has made or been handed.
 */
export class Aliases {
  private readonly inHand = new Set<ServerObject>();

  constructor(
    objects: WorldObjects,
    private readonly capturer: Capturer,
    send: Send,
  ) {
    const { inHand } = this;
    if (!capturer.tables.some(({ schema }) => schema.writable.some((field) => field.holdsComposites))) return;
    objects.spawned.add((object) => inHand.add(object));
    objects.handedOut.add((object) => inHand.add(object));
    objects.despawning.add((object) => inHand.delete(object));
    send.captured.add(() => inHand.size > 0 && inHand.clear());
  }

  /** Call it before editing a value of `written`. */
  note(written: ServerObject, tick: number): void {
    const { inHand } = this;
    const { comparer, log } = this.capturer;
    if (tick > log.tick + 1) inHand.add(written);
    if (inHand.size === 0) return;
    for (const object of inHand) comparer.noteValues(object);
    inHand.clear();
  }
}
