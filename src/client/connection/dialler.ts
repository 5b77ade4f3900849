import { explain, malformed, SyncError } from "../../errors.js";
import { HELLO, type Login } from "../../protocol/handshake.js";
import { Line } from "../../transport/line.js";
import type { Dial } from "../../transport/link.js";
import { encodeJson, Packet } from "../../transport/packet.js";
import { type Clock, Timer } from "../../util/clock.js";

/** How long an attempt may take up to its welcome, which is a little over the server's default `loginMs`. */
const ATTEMPT_MS = 12_000;
const MOST_HOPS = 3;
const FIRST_BACKOFF_MS = 200;
const LONGEST_BACKOFF_MS = 5000;

export interface DiallerHost {
  login(auth: unknown): Login;
  packet(line: Line, bytes: Uint8Array): void;
  /** The attempt or its link has come to an end, and nothing follows until `redial`. */
  lost(reason: SyncError): void;
  inTurn(run: () => void): void;
}

/** Opens one line at a time, sends the login, and spaces out the attempts. */
export class Dialler {
  line: Line | null = null;
  /** Attempts since the last welcome. */
  failures = 0;
  /** Where to dial in place of the address that the game gave. */
  private redirect: string | undefined;
  /** Whether this attempt goes to the game's address all the same. */
  bypassing = false;
  /** Tells a slow dial that it has been given up. */
  private attempt = 0;
  private hops = 0;
  private readonly deadline: Timer;
  private readonly backoff: Timer;

  constructor(
    private readonly dial: Dial,
    private readonly auth: unknown,
    private readonly clock: Clock,
    private readonly host: DiallerHost,
  ) {
    this.deadline = new Timer(clock, () =>
      this.lose(new SyncError("login-timeout", "The server did not answer in time")),
    );
    this.backoff = new Timer(clock, () => void this.open());
  }

  async open(): Promise<void> {
    const { host } = this;
    const attempt = ++this.attempt;
    this.deadline.start(ATTEMPT_MS);
    try {
      const auth = typeof this.auth === "function" ? await this.auth() : this.auth;
      if (attempt !== this.attempt) return;
      const line = new Line(await this.dial(this.bypassing ? undefined : this.redirect));
      const ifCurrent = (run: () => void): void => host.inTurn(() => line === this.line && run());
      // Before listening, as a link that has been refused already may say so from inside `listen`.
      if (attempt === this.attempt) this.line = line;
      line.listen({
        packet: (bytes) => host.packet(line, bytes),
        failed: (error) => ifCurrent(() => this.lose(error)),
        lost: () => ifCurrent(() => this.lose(new SyncError("link-lost", "The link to the server closed"))),
      });
      if (attempt !== this.attempt) return line.close();
      const login = encodeJson(Packet.login, host.login(auth));
      line.send(HELLO);
      line.send(login);
    } catch (cause) {
      if (attempt !== this.attempt) return;
      this.lose(cause instanceof SyncError ? cause : new SyncError("connect-failed", explain(cause), { cause }));
    }
  }

  welcomed(): void {
    if (!this.deadline.running) malformed("a second welcome");
    this.deadline.stop();
    this.failures = this.hops = 0;
  }

  /** Jitter keeps the clients of a restarted server from all coming back at once. */
  redial(): void {
    this.hops = 0;
    const ceiling = Math.min(FIRST_BACKOFF_MS * 2 ** this.failures++, LONGEST_BACKOFF_MS);
    this.backoff.start((ceiling * (1 + (this.clock.random ?? Math.random)())) / 2);
  }

  /** Returns false after so many in a row that the servers must be pointing at each other. */
  follow(url: string): boolean {
    if (++this.hops > MOST_HOPS) return false;
    this.stop();
    this.redirect = url;
    this.bypassing = false;
    void this.open();
    return true;
  }

  lose(reason: SyncError): void {
    this.stop();
    this.host.inTurn(() => this.host.lost(reason));
  }

  stop(farewell?: SyncError): void {
    this.attempt++;
    this.deadline.stop();
    this.backoff.stop();
    this.line?.close(farewell);
    this.line = null;
  }
}
