import { checkKeys, checkOption } from "../errors.js";
import { checkNames, type Names } from "./decorators/declarations.js";
import type { Registry } from "./registry.js";

export interface VersionOptions {
  /** The game's own version, a number that rises with each deploy. Sides of different versions can play together. */
  version?: number;
  /** The oldest version that this one plays with. Default: none but itself. */
  compatibleWith?: number;
  /** The earlier name or names of each class that has been renamed, for saves and for older versions. */
  was?: Record<string, Names>;
}

export function checkVersions({ version, compatibleWith }: VersionOptions): void {
  checkOption(
    version === undefined || Number.isFinite(version),
    `version must be a number, not ${typeof version === "number" ? version : `a ${typeof version}`}`,
  );
  checkOption(
    compatibleWith === undefined || (Number.isFinite(compatibleWith) && compatibleWith <= (version as number)),
    "compatibleWith must be a number, and needs a version that is at least as high",
  );
}

/** By class: its earlier names. */
export function earlierNames({ was = {} }: VersionOptions, { schemas }: Registry): Map<string, string[]> {
  checkKeys(
    "was",
    was,
    schemas.map(({ name }) => name),
  );
  for (const [name, names] of Object.entries(was)) checkNames(name, names);
  return new Map(Object.entries(was).map(([name, names]) => [name, [names].flat()]));
}

/** Why two versions may not play together, if they may not. The newer one decides. */
export function outdated(server: VersionOptions, client: VersionOptions): string | undefined {
  const serverIsNewer = (server.version as number) > (client.version as number);
  const [newer, older] = serverIsNewer ? [server, client] : [client, server];
  const { version, compatibleWith = version } = newer;
  if (!((older.version as number) < (compatibleWith as number))) return undefined;
  return `The server has version ${server.version} and the client ${client.version}, but version ${version} plays only with ${compatibleWith} and later (compatibleWith)`;
}
