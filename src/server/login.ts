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

/** Asks the game who a client is. Rejects with what that client may be told. */
export async function admit(
  { authenticate, identify }: LoginOptions,
  credentials: unknown,
  info: LinkInfo,
  problems: Problems,
): Promise<Admission> {
  let reason = "The login was refused";
  try {
    const auth = await authenticate?.(credentials, info);
    if (auth !== false && auth !== null && auth !== undefined) {
      const identity = identify?.(auth) ?? "";
      if (typeof identity === "object" || typeof identity === "boolean" || Number.isNaN(identity)) {
        throw new TypeError("identify must return a string or a number");
      }
      return { auth, identity: identity === "" ? undefined : identity };
    }
  } catch (cause) {
    // Once for each kind, as strangers can make it throw at will.
    const kind = cause instanceof Error ? cause.name : "other";
    if (cause instanceof Refusal) reason = cause.message;
    else problems.once(admit, kind, () => callbackFailed("authenticate or identify", cause));
  }
  throw new SyncError("login-refused", reason);
}
