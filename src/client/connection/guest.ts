import { randomToken } from "../../util/token.js";

const KEY = "synchronisable.guests";

/** This page's secrets, each with the fingerprint of its game, and those that a client is using. */
let secrets: [game: string, secret: string][] | undefined;
const inUse = new Set<string>();

/**
 * They are in the tab's storage only while the page is away. A reload finds them there, and a duplicate of a tab that is open,
 * which gets a copy of its storage, does not.
 */
function load(): [string, string][] {
  const kept: [string, string][] = [];
  const save = (): void => {
    // The next page's first client is to be one that is playing now, not one that has been closed.
    kept.sort(([, a], [, b]) => Number(inUse.has(b)) - Number(inUse.has(a)));
    if (kept.length > 0) sessionStorage.setItem(KEY, JSON.stringify(kept));
  };
  const hide = (): void => sessionStorage.removeItem(KEY);
  try {
    kept.push(...JSON.parse(sessionStorage.getItem(KEY) ?? "[]"));
    hide();
    // A tab that is frozen may be discarded with no further event.
    for (const name of ["pagehide", "freeze"]) addEventListener(name, save, true);
    for (const name of ["pageshow", "resume"]) addEventListener(name, hide, true);
  } catch {
    // The page may not use storage, so a reload is a new player.
  }
  return kept;
}

/** The secret by which a server with `guests` knows a client. */
export class Guest {
  readonly secret: string;

  constructor(private readonly game: string) {
    if ("document" in globalThis) secrets ??= load();
    this.secret = secrets?.find(([each, secret]) => each === game && !inUse.has(secret))?.[1] ?? randomToken();
    if (secrets) inUse.add(this.secret);
  }

  /** Has it outlast the page. */
  keep(): void {
    if (!secrets?.some(([, secret]) => secret === this.secret)) secrets?.push([this.game, this.secret]);
  }

  release(): void {
    inUse.delete(this.secret);
  }
}
