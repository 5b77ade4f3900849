import { explain, malformed, SyncError } from "../errors.js";
import type { Events } from "../events.js";
import { type Clock, Timer } from "../protocol/clock.js";
import { DEFAULT_LIMITS } from "../protocol/limits.js";
import { Line } from "../protocol/line.js";
import type { Dial } from "../protocol/link.js";
import {
  asProtocolError,
  type Close,
  decodeJson,
  encodeJson,
  fingerprint,
  HELLO,
  Packet,
  type Welcome,
} from "../protocol/packets.js";
import type { Description } from "../schema/registry.js";
import type { ClientEvents, Status } from "./client.js";
import type { Lifecycle } from "./lifecycle.js";
import type { Replica } from "./replica.js";
import { Session, type SessionHost } from "./session.js";

/** Dials, logs in, and ends the session when the link does. */
export class Connection implements SessionHost {
  status: Status = "connecting";
  session: Session | null = null;
  readonly ready: Promise<void>;
  private settleReady!: { resolve(): void; reject(error: SyncError): void };
  private line: Line | null = null;
  private readonly description: Description;
  private readonly deadline: Timer;
  /** What came up while a frame was being applied. A link may deliver from inside `send`, and callbacks may close. */
  private waiting: (() => void)[] | null = null;

  constructor(
    private readonly dial: Dial,
    readonly clock: Clock,
    readonly replica: Replica,
    readonly lifecycle: Lifecycle,
    private readonly events: Events<ClientEvents>,
  ) {
    this.description = replica.registry.describe();
    this.ready = new Promise((resolve, reject) => {
      this.settleReady = { resolve, reject };
    });
    // A game may follow `status` instead.
    this.ready.catch(() => {});
    this.deadline = new Timer(clock, () =>
      this.end(new SyncError("login-timeout", "The server did not answer the login")),
    );
    this.deadline.start(2 * DEFAULT_LIMITS.loginMs);
    void this.open();
  }

  close(): void {
    this.exclusively(() => {
      const reason = new SyncError("closed", "The client was closed");
      this.session?.flush();
      this.line?.close(reason);
      this.end(reason);
    });
  }

  updated(first: boolean): void {
    if (first) {
      this.setStatus("connected");
      this.settleReady.resolve();
    }
    this.events.emit("update");
  }

  exclusively(run: () => void): void {
    if (this.waiting) {
      this.waiting.push(run);
      return;
    }
    this.waiting = [run];
    for (const next of this.waiting) {
      try {
        if (this.status !== "closed") next();
      } catch (problem) {
        const error = asProtocolError(problem);
        this.line?.close(error);
        this.end(error);
      }
    }
    this.waiting = null;
  }

  private async open(): Promise<void> {
    try {
      const line = new Line(await this.dial());
      this.line = line;
      line.listen({
        packet: (bytes) => {
          const kept = this.waiting ? new Uint8Array(bytes) : bytes;
          this.exclusively(() => this.receive(line, kept));
        },
        failed: (error) => this.end(error),
        lost: () => this.exclusively(() => this.end(new SyncError("link-lost", "The link to the server closed"))),
      });
      if (this.status === "closed") line.close();
      line.send(HELLO);
      line.send(encodeJson(Packet.login, { schema: fingerprint(this.description) }));
    } catch (cause) {
      this.end(cause instanceof SyncError ? cause : new SyncError("connect-failed", explain(cause), { cause }));
    }
  }

  private receive(line: Line, bytes: Uint8Array): void {
    if (bytes[0] === Packet.close) {
      const { code, message, description } = decodeJson<Close>(bytes);
      this.end(new SyncError(code, description ? difference(description, this.description) : String(message)));
    } else if (this.session) {
      this.session.channel.receive(bytes);
    } else {
      if (bytes[0] !== Packet.welcome) malformed("a packet is out of turn");
      this.deadline.stop();
      this.session = new Session(decodeJson<Welcome>(bytes), this, (error) => this.end(error));
      this.session.channel.attach(line, null);
    }
  }

  private end(reason: SyncError): void {
    if (this.status === "closed") return;
    this.status = "closed";
    this.deadline.stop();
    this.line?.close();
    this.session?.end();
    this.settleReady.reject(reason);
    this.setStatus("closed", reason);
  }

  private setStatus(status: Status, reason?: SyncError): void {
    this.status = status;
    this.events.emit("status", status, reason);
  }
}

function difference(server: Description, client: Description): string {
  const has = (side: Description, name: string): string => (Object.hasOwn(side, name) ? side[name] : "nothing");
  return Object.keys({ ...server, ...client })
    .filter((name) => has(server, name) !== has(client, name))
    .map((name) => `${name}: server has ${has(server, name)}, client has ${has(client, name)}`)
    .join("\n");
}
