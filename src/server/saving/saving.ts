import { checkOption, SyncError } from "../../errors.js";
import { checkAudience } from "../../schema/decorators/sync.js";
import { Group } from "../../schema/group.js";
import type { Registry } from "../../schema/registry.js";
import type { Audience } from "../../schema/synchronisable.js";
import { earlierNames, type VersionOptions } from "../../schema/versions.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import type { Keeper } from "./keeper.js";

/** A world's side of being saved: its keeper, and what the game has said of what is to be kept. */
export class Saving {
  keeper: Keeper | null = null;
  /** The audiences that are saved by name. */
  readonly audiences: Map<string, Audience>;
  /** By class: its earlier names. */
  readonly was: ReadonlyMap<string, string[]>;
  /** While an object is being spawned: whether it is to be saved. */
  private savesNext = true;
  private readonly unsaved = new WeakSet<ServerObject>();

  constructor(options: SavingOptions & VersionOptions, registry: Registry) {
    const { audiences = {} } = options;
    for (const [name, audience] of Object.entries(audiences)) checkAudience(`audiences.${name}`, audience);
    this.audiences = new Map(Object.entries(audiences as Record<string, Audience>));
    this.was = earlierNames(options, registry);
  }

  /** Call it first of all that follow spawns. */
  follow(objects: WorldObjects): void {
    objects.spawned.add((object) => {
      if (!this.savesNext) this.unsaved.add(object);
      this.savesNext = true;
    });
  }

  saves(object: ServerObject): boolean {
    return !this.unsaved.has(object);
  }

  /** Checks what cannot be saved, and then runs `spawn`. */
  spawning(
    saved: unknown = true,
    name: string,
    audience: Audience | undefined,
    parent: ServerObject | null,
    spawn: () => ServerObject,
  ): ServerObject {
    checkOption(typeof saved === "boolean", "The saved of spawn must be true or false");
    if (saved) this.checkAudience(name, audience);
    if (saved) this.checkParent(name, parent);
    this.savesNext = saved;
    try {
      return spawn();
    } finally {
      this.savesNext = true;
    }
  }

  nameOf(audience: Audience): string | undefined {
    for (const [name, each] of this.audiences) if (each === audience) return name;
    return undefined;
  }

  checkAudience(className: string, audience: Audience = "everyone"): void {
    const isCode = typeof (audience instanceof Group ? audience.name : audience) === "function";
    if (!this.keeper || this.keeper.keepsCode || !isCode || this.nameOf(audience) !== undefined) return;
    const advice = 'list it in the "audiences" of new World, or spawn the object with saved: false';
    throw new SyncError("not-saveable", `The audience of a ${className} is code, which is saved by name: ${advice}`);
  }

  checkParent(className: string, parent: ServerObject | null): void {
    if (!this.keeper || this.keeper.keepsCode || !parent || this.saves(parent)) return;
    const advice = "save both, or spawn the child with saved: false too";
    throw new SyncError(
      "not-saveable",
      `A saved ${className} cannot be inside a ${parent.schema.name} that is not saved: ${advice}`,
    );
  }
}

export interface SavingOptions {
  /** For a saved world: the audiences that are functions, or groups made with one, by the names that they are saved under. */
  audiences?: Record<string, Audience<never>>;
}
