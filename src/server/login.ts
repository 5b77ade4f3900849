import { callbackFailed, Refusal, SyncError } from "../errors.js";
import type { LinkInfo } from "../protocol/link.js";
import type { Problems } from "./problems.js";

export interface LoginOptions<Auth = unknown> {
  /** What it returns becomes `peer.auth`. A throw, `false`, `null` or `undefined` refuses the login. */
  authenticate?(credentials: unknown, info: LinkInfo): Auth | Refused | Promise<Auth | Refused>;
  /** A login with the identity of a present peer takes that peer over, as after a reload. */
  identify?(auth: Auth): string | number | null | undefined;
}

type Refused = false | null | undefined;

export interface Admission {
  auth: unknown;
  /** `undefined` matches nobody. */
  identity: string | number | undefined;
}

/** Credentials that work once. `authenticate` only looks at them, and they are spent where the client is let in. */
export const SPEND = Symbol("spend");
type Spending = { [SPEND]?(credentials: unknown): Promise<boolean> };

/** Asks the game who a client is. Rejects with what that client may be told. */
export async function identifyClient(
  { authenticate, identify }: LoginOptions,
  credentials: unknown,
  info: LinkInfo,
  problems: Problems,
): Promise<Admission> {
  if (!authenticate) return { auth: undefined, identity: undefined };
  try {
    const auth = await authenticate(credentials, info);
    if (auth !== false && auth !== null && auth !== undefined) {
      const identity = identify?.(auth) ?? "";
      if (typeof identity === "object" || typeof identity === "boolean" || Number.isNaN(identity)) {
        throw new TypeError("identify must return a string or a number");
      }
      return { auth, identity: identity === "" ? undefined : identity };
    }
  } catch (cause) {
    throw refusalFor(cause, problems);
  }
  throw new SyncError("login-refused", REFUSED);
}

export async function spend({ authenticate }: LoginOptions, credentials: unknown, problems: Problems): Promise<void> {
  const spent = await (authenticate as Spending | undefined)?.[SPEND]?.(credentials).catch((cause) => {
    throw refusalFor(cause, problems);
  });
  if (spent === false) throw new SyncError("login-refused", REFUSED);
}

const REFUSED = "The login was refused";

function refusalFor(cause: unknown, problems: Problems): SyncError {
  if (cause instanceof Refusal) return new SyncError("login-refused", cause.message);
  // Once for each kind, as strangers can make it throw at will.
  problems.once(refusalFor, cause instanceof Error ? cause.name : "other", () =>
    callbackFailed("authenticate or identify", cause),
  );
  // Not a verdict on the client, which may try again.
  const outage = cause instanceof SyncError && cause.code === "store-unavailable";
  return outage
    ? new SyncError(cause.code, "The server cannot check logins just now")
    : new SyncError("login-refused", REFUSED);
}
