import { Applier } from "../../codec/apply.js";
import { unlinked } from "../../codec/snapshot.js";
import { guard, SyncError } from "../../errors.js";
import { toClient, toServer } from "../../schema/direction.js";
import type { Field } from "../../schema/field.js";
import { applyField } from "../../schema/own-values.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import { Overrides, type WrittenField } from "./overrides.js";

/** The objects that clients may write, each with what tells the server's changes to it from theirs. */
export class WrittenObjects {
  private readonly overrides = new WeakMap<ServerObject, Overrides>();
  private readonly applier = Object.assign(new Applier(() => null), { borrowed: "replace" } as const);

  constructor(
    objects: WorldObjects,
    private readonly capturer: Capturer,
    send: Send,
    private readonly problems: Problems,
  ) {
    objects.ownershipChanged.add((object) => object.schema.writable.length > 0 && this.startAfresh(object));
    objects.ownerChanged.add((object) => this.resetWishes(object));
    objects.teleported.add((object) => this.override(object, []));
    capturer.checked.add((object) => this.overridesOf(object)?.noticeChanges());
    send.captured.add((touched) => {
      for (let i = 0; i < touched.length; i++) this.checkMode(touched[i]);
    });
  }

  overridesOf(object: ServerObject): Overrides | undefined {
    return object.schema.writable.length > 0 ? this.overrides.get(object) : undefined;
  }

  fieldOf(object: ServerObject, { index }: Field): WrittenField | undefined {
    return this.overrides.get(object)?.fields[index];
  }

  /** With no names, all of its fields. */
  override(object: ServerObject, names: string[]): void {
    const fields = names.length > 0 ? names.map((name) => object.schema.field(name)) : object.schema.writable;
    for (const field of fields) {
      const written = this.fieldOf(object, field);
      if (written) this.overridesOf(object)?.override(written);
    }
    this.capturer.touch(object);
  }

  /** Writes in flight are dropped, and whoever may write now is sent the server's values. */
  private startAfresh(object: ServerObject): void {
    if (object.takesWrites) this.overrides.set(object, new Overrides(object, this.capturer));
    else this.overrides.delete(object);
  }

  /** One owner's wishes are not the next one's. */
  private resetWishes(object: ServerObject): void {
    for (const field of object.schema.writable) {
      if (field.direction & toClient) continue;
      guard(this.problems.report, `Resetting ${field.label}`, () =>
        applyField(object, field, unlinked(field.hidden), this.applier),
      );
    }
  }

  /** Run at the send, so that a mode and an owner may be set in either order. */
  private checkMode(object: ServerObject): void {
    if (!object.alive || object.ownedBy || object.identity !== null || !(object.objectMode & toServer)) return;
    const message = `A ${object.schema.name} has a mode with toServer but no owner, so nobody can write it: call setOwner`;
    this.problems.once(object.schema, "no-owner", () => new SyncError("no-owner", message));
  }
}
