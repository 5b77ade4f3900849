import { callbackFailed, Refusal, SyncError } from "../../errors.js";
import type { Login } from "../../protocol/handshake.js";
import type { Identity } from "../../schema/synchronisable.js";
import type { LinkInfo } from "../../transport/link.js";
import type { Problems } from "../problems.js";

export interface LoginOptions<Auth = unknown> {
  /** What it returns becomes `peer.auth`. A throw, `false`, `null` or `undefined` refuses the login. */
  authenticate?(credentials: unknown, info: LinkInfo): Auth | Refused | Promise<Auth | Refused>;
  /** A login with the identity of a present peer takes that peer over, as after a reload. */
  identify?(auth: Auth): MaybeIdentity | Promise<MaybeIdentity>;
  /** Lets a page that has no identity keep its peer through a reload. A duplicated tab is a new player. */
  guests?: boolean;
}

type MaybeIdentity = Identity | null | undefined;
type Refused = false | null | undefined;

export interface Admission {
  auth: unknown;
  /** `undefined` matches nobody. */
  identity: Identity | undefined;
  /** Whether that identity is a guest's secret, which its client has made up. */
  guest?: boolean;
  /** From its login. */
  version?: number;
  deaf?: boolean;
  spends?: Spend[];
  /** Called when the client is in. It returns what to call when that first loses its link, or leaves. */
  entered?(): () => void;
}

/** Any client, where there is no `authenticate`. */
export const NOBODY: Admission = { auth: undefined, identity: undefined };

type Spend = () => Promise<boolean>;

/** By the `info` of a login under way: what has to be spent if its client is let in. */
const spendings = new WeakMap<LinkInfo, Spend[]>();

/**
 * For credentials that work once: has them spent by the process that lets the client in, and not by one that only
 * matches it. Without the login's `info` they are spent now, so that they can never be used twice.
 */
export async function spendOnEntry(info: LinkInfo | undefined, spend: Spend): Promise<boolean> {
  const later = info && spendings.get(info);
  later?.push(spend);
  return later ? true : spend();
}

/** Gives a client that has no identity that of its secret, where guests are welcome. */
export function asGuest(admission: Admission, { guests }: LoginOptions, { guest }: Login): Admission {
  return guests && guest && admission.identity === undefined
    ? { ...admission, identity: `guest:${guest}`, guest: true }
    : admission;
}

/** Asks the game who a client is. Rejects with what that client may be told. */
export async function identifyClient(
  { authenticate, identify }: LoginOptions,
  credentials: unknown,
  info: LinkInfo,
  problems: Problems,
): Promise<Admission> {
  if (!authenticate) return NOBODY;
  try {
    const ownInfo = { ...info };
    const spends: Spend[] = [];
    spendings.set(ownInfo, spends);
    const auth = await authenticate(credentials, ownInfo);
    if (auth !== false && auth !== null && auth !== undefined) {
      const identity = (await identify?.(auth)) ?? "";
      if (typeof identity === "object" || typeof identity === "boolean" || Number.isNaN(identity)) {
        throw new TypeError("identify must return a string or a number");
      }
      return { auth, identity: identity === "" ? undefined : identity, spends };
    }
  } catch (cause) {
    throw refusalFor(cause, problems);
  }
  throw new SyncError("login-refused", REFUSED);
}

export async function spend({ spends = [] }: Admission, problems: Problems): Promise<void> {
  for (const spendOne of spends) {
    const spent = await spendOne().catch((cause) => {
      throw refusalFor(cause, problems);
    });
    if (!spent) throw new SyncError("login-refused", REFUSED);
  }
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
