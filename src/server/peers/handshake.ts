import { malformed, SyncError } from "../../errors.js";
import { type Close, HELLO, type Login, PROTOCOL_VERSION } from "../../protocol/handshake.js";
import type { Limits } from "../../transport/limits.js";
import { Line } from "../../transport/line.js";
import type { Link } from "../../transport/link.js";
import { decodeJson, Packet } from "../../transport/packet.js";
import { type Clock, Timer } from "../../util/clock.js";
import { isSecret, isToken } from "../../util/token.js";

/** Logins under way beyond `limits.peers`, so that even a world for two can tell who is coming back. */
const SPARE_LOGINS = 64;

export function serverFull({ peers }: Limits): SyncError {
  return new SyncError("server-full", `The server has its ${peers} peers (limits.peers)`);
}

export interface HandshakeHost {
  readonly clock: Clock;
  readonly limits: Limits;
  /** Those under way. */
  readonly handshakes: Set<Handshake>;
  /** Those of them that wait for an answer to their login, by its token. */
  readonly logins: Map<string, Handshake>;
  /** Ends in `finish` or `refuse`, now or later. */
  login(handshake: Handshake, login: Login): void;
}

/** Takes a new link through hello and login, in bounded time and memory. */
export class Handshake {
  readonly line: Line;
  private state: "hello" | "login" | "waiting" = "hello";
  private token = "";
  private answered: ((bytes: Uint8Array) => void) | undefined;
  private readonly finished: (() => void)[] = [];
  private readonly deadline: Timer;

  constructor(
    link: Link,
    private readonly host: HandshakeHost,
  ) {
    const { loginMs } = host.limits;
    this.line = new Line(link);
    this.deadline = new Timer(host.clock, () =>
      this.refuse(new SyncError("login-timeout", `Not logged in after ${loginMs} ms (limits.loginMs)`)),
    );
  }

  start(): void {
    this.host.handshakes.add(this);
    this.deadline.start(this.host.limits.loginMs);
    this.line.listen({
      packet: (bytes) => this.receive(bytes),
      failed: () => this.finish(),
      lost: () => this.finish(),
    });
    this.makeRoom();
  }

  refuse(reason: Close): void {
    this.finish();
    this.line.close(reason);
  }

  finish(): void {
    this.deadline.stop();
    this.host.handshakes.delete(this);
    if (this.host.logins.get(this.token) === this) this.host.logins.delete(this.token);
    for (const run of this.finished.splice(0)) run();
  }

  /** Sends a packet, and waits for the client's answer of the same kind. If the handshake ends first, that is empty. */
  ask<Answer>(packet: Uint8Array): Promise<Partial<Answer>> {
    return new Promise((resolve) => {
      if (!this.line.open) resolve({});
      this.answered = (bytes) =>
        resolve(bytes[0] === packet[0] ? decodeJson(bytes) : malformed("a packet is out of turn"));
      this.onFinish(() => resolve({}));
      this.line.send(packet);
    });
  }

  /** Runs `run` when it has ended, either way. */
  onFinish(run: () => void): void {
    this.finished.push(run);
  }

  /** Ends the same client's earlier attempt, whose late admission would make a second peer or replace this one. */
  private claim(token: string): void {
    const earlier = this.host.logins.get(token);
    earlier?.finish();
    earlier?.line.close();
    this.token = token;
    this.host.logins.set(token, this);
  }

  /** The oldest that has not sent its login gives way. Were it the newest, idle links could keep every player out. */
  private makeRoom(): void {
    const { handshakes, limits } = this.host;
    for (const handshake of handshakes) {
      if (handshakes.size <= limits.peers + SPARE_LOGINS) return;
      if (handshake.state !== "waiting" || handshake === this) handshake.refuse(serverFull(limits));
    }
  }

  private receive(bytes: Uint8Array): void {
    const { loginBytes } = this.host.limits;
    if (bytes.length > loginBytes) {
      throw new SyncError("login-too-large", `${bytes.length} bytes is over limits.loginBytes of ${loginBytes}`);
    }
    if (this.state === "hello") {
      checkHello(bytes);
      this.state = "login";
    } else if (this.state === "login" && bytes[0] === Packet.login) {
      this.state = "waiting";
      const login = decodeJson<Login>(bytes);
      if (!isToken(login.token) || ![login.received ?? 0, login.parts ?? 0].every(Number.isSafeInteger))
        malformed("a login has no token");
      if (login.guest !== undefined && !isSecret(login.guest)) malformed("a guest's secret is too short or too long");
      if (![login.version ?? 0, login.compatibleWith ?? 0].every(Number.isFinite) || login.version === null)
        malformed("a version is no number");
      this.claim(login.token);
      this.host.login(this, login);
    } else if (this.answered) {
      const { answered } = this;
      this.answered = undefined;
      answered(bytes);
    } else {
      malformed("a packet is out of turn");
    }
  }
}

function checkHello(bytes: Uint8Array): void {
  const magicLength = HELLO.length - 1;
  if (bytes.length < HELLO.length || HELLO.some((byte, i) => i < magicLength && byte !== bytes[i])) {
    malformed("this is a synchronisable server, and that was not its hello");
  }
  if (bytes[magicLength] !== PROTOCOL_VERSION) {
    const versions = `The server speaks protocol ${PROTOCOL_VERSION} and the client ${bytes[magicLength]}`;
    throw new SyncError("version-mismatch", `${versions}: use one version of synchronisable on both`);
  }
}
