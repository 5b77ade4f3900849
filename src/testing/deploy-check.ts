import { DescribedGame } from "../client/versions/described-game.js";
import { Pairing } from "../client/versions/pairing.js";
import { checkOption } from "../errors.js";
import { type Description, differences } from "../schema/description.js";
import { outdated } from "../schema/versions.js";
import type { World } from "../server/world.js";
import { describeSaved, type SavedDescription, saveConflicts } from "./save-check.js";

interface Described {
  wire: Description;
  saved: SavedDescription[];
}

/** What a deploy would break. Each list has a line for each cause. */
export interface DeployReport {
  /** Why pages of the earlier build would be turned away by this one's server. */
  pages: string[];
  /** Why pages of this build would be turned away by the earlier server, after a rollback. */
  rollbackPages: string[];
  /** What saves of the earlier build may need a migration for. */
  saves: string[];
  /** Why the earlier build may not load the saves of this one. */
  rollbackSaves: string[];
}

function describe({ engine, savedParts }: World): Described {
  const { versions } = engine.admissions;
  const wire = versions.describe();
  // A random initial value would make the text differ from run to run.
  const classes = wire.classes.map((each) => ({
    ...each,
    fields: each.fields.map(({ initial: _, ...field }) => field),
  }));
  return {
    wire: { ...wire, classes },
    saved: savedParts.registry.schemas.map((schema) => describeSaved(schema, engine.saving.was)),
  };
}

/** A game's classes, messages and version as JSON, to be kept in a file for `checkDeploy`. */
export function describeGame(world: World): string {
  return `${JSON.stringify(describe(world), null, 2)}\n`;
}

/** Compares a new build with what `describeGame` gave for an earlier one. */
export function checkDeploy(earlier: string, world: World): DeployReport {
  const [before, after] = [earlier, describeGame(world)].map(parse);
  return {
    pages: refusals(after.wire, before.wire),
    rollbackPages: refusals(before.wire, after.wire),
    saves: saveConflicts(before.saved, after.saved),
    rollbackSaves: saveConflicts(after.saved, before.saved),
  };
}

function parse(text: string): Described {
  let described: Described | undefined;
  try {
    described = JSON.parse(text);
  } catch {
    // Reported below, like JSON of the wrong kind.
  }
  checkOption(!!described?.wire && !!described.saved, "checkDeploy takes the text that describeGame has given");
  return described;
}

function refusals(server: Description, client: Description): string[] {
  const tooOld = outdated(server, client);
  if (tooOld) return [tooOld];
  if (server.version !== undefined && (client.version ?? server.version) !== server.version)
    return new Pairing(new DescribedGame(server), new DescribedGame(client)).conflicts;
  const found = differences(server, client);
  return found ? ["The two have the same version, or none, so any difference is refused", ...found.split("\n")] : [];
}
