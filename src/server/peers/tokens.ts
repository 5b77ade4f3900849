import type { SyncError } from "../../errors.js";
import type { Close } from "../../protocol/handshake.js";
import type { Session } from "./session.js";

/** How many tokens of closed sessions are remembered. */
const MAX_VERDICTS = 4096;

/** Finds the session that a resume token belongs to. */
export class Tokens {
  private readonly live = new Map<string, Session>();
  /** A client that was away when it was thrown out must not take that for being forgotten, and log in afresh. */
  private readonly verdicts = new Map<string, Close>();

  sessionOf(token: string): Session | undefined {
    return this.live.get(token);
  }

  verdictOn(token: string): Close | undefined {
    return this.verdicts.get(token);
  }

  /** Makes these the only tokens of a session. */
  assign(session: Session, tokens: string[]): void {
    for (const token of session.tokens) this.live.delete(token);
    session.tokens = tokens;
    for (const token of tokens) this.live.set(token, session);
  }

  retire(session: Session, { code, message }: SyncError): void {
    const mayReturn = ["closed", "link-lost", "silence", "server-closed", "queue-full"].includes(code);
    for (const token of mayReturn ? [] : session.tokens) this.verdicts.set(token, { code, message });
    for (const oldest of this.verdicts.keys()) {
      if (this.verdicts.size <= MAX_VERDICTS) break;
      this.verdicts.delete(oldest);
    }
    this.assign(session, []);
  }
}
