import type { Registry } from "../../schema/registry.js";
import type { Events } from "../../util/events.js";
import type { Priorities } from "../budget/priorities.js";
import type { Families } from "../containment/families.js";
import type { WorldEvents } from "../events.js";
import type { Settings } from "../options.js";
import type { ClientSpawns } from "../ownership/client-spawns.js";
import type { Identities } from "../ownership/identities.js";
import type { Admissions } from "../peers/admissions.js";
import type { Peers } from "../peers/peers.js";
import type { Problems } from "../problems.js";
import type { WorldObjects } from "../state/objects.js";
import type { TickLoop } from "../tick-loop.js";
import type { WorldTime } from "../time.js";
import type { Beginning } from "./beginning.js";
import type { Saving } from "./saving.js";

/** The parts of a world that saving reads, and loading fills. */
export interface SavedParts {
  readonly events: Events<WorldEvents>;
  readonly registry: Registry;
  readonly settings: Settings;
  readonly problems: Problems;
  readonly time: WorldTime;
  readonly loop: TickLoop;
  readonly saving: Saving;
  readonly beginning: Beginning;
  readonly objects: WorldObjects;
  readonly families: Families;
  readonly identities: Identities;
  readonly priorities: Priorities;
  readonly clientSpawns: ClientSpawns;
  readonly peers: Peers;
  readonly admissions: Admissions;
}
