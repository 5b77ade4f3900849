import { SyncError } from "../../errors.js";
import type { LinkInfo } from "../../transport/link.js";
import type { Clock } from "../../util/clock.js";
import { RateLimit } from "../../util/rate-limit.js";
import type { Admission } from "./login.js";
import { sourceOf } from "./source.js";

/** A login that ends sooner than this has cost a first state and brought no play. */
const BRIEF_MS = 10_000;
/** For every so many players that an address has, it may make the brief logins of one more. */
const CROWD = 8;

interface Account {
  readonly logins: RateLimit;
  present: number;
}

/** Holds clients to `limits.loginsPerMinute`. Those that cannot be told apart are not counted, so that none locks out the rest. */
export class LoginLimit {
  private readonly accounts = new Map<string, Account>();
  private sweepAt = 64;

  constructor(
    private readonly perMinute: number,
    private readonly clock: Clock,
  ) {}

  /** Throws if the address has had its share. Call it before any other work is done for a login. */
  checkSource(info: LinkInfo): void {
    const account = this.accounts.get(`@${sourceOf(info)}`);
    if (account && !account.logins.has(1, this.clock.now())) throw this.refusal();
  }

  /** Counts a login that has been authenticated, or throws. What it returns reports how long the client stays. */
  admit(admission: Admission, info: LinkInfo): Admission {
    const { clock } = this;
    const { identity, guest } = admission;
    // A guest can make up any number of identities.
    if (
      identity !== undefined &&
      !guest &&
      !this.accountOf(`${typeof identity} ${identity}`).logins.take(1, clock.now())
    ) {
      throw this.refusal();
    }
    const source = sourceOf(info);
    if (source === undefined) return admission;
    const entered = (): (() => void) => {
      const account = this.accountOf(`@${source}`);
      const enteredAt = clock.now();
      account.present++;
      return () => {
        const share = 1 / (1 + --account.present / CROWD);
        if (clock.now() - enteredAt < BRIEF_MS) account.logins.charge(share, clock.now());
      };
    };
    return { ...admission, entered };
  }

  private accountOf(key: string): Account {
    const { accounts, perMinute } = this;
    const now = this.clock.now();
    if (accounts.size >= this.sweepAt) {
      for (const [each, { present, logins }] of accounts)
        if (present === 0 && logins.has(perMinute, now)) accounts.delete(each);
      this.sweepAt = 2 * accounts.size + 64;
    }
    const account = accounts.get(key) ?? { logins: new RateLimit(perMinute / 60, perMinute, now), present: 0 };
    accounts.set(key, account);
    return account;
  }

  private refusal(): SyncError {
    return new SyncError(
      "too-many-logins",
      `Over ${this.perMinute} logins a minute (limits.loginsPerMinute): try again soon`,
    );
  }
}
