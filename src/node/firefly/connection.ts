import type { Socket } from "node:net";
import { explain, SyncError } from "../../errors.js";
import { Timer } from "../../util/clock.js";
import { RATE_WINDOW_SECONDS, RateLimit } from "../../util/rate-limit.js";
import { PacketReader } from "../transports/framing.js";
import { hangUp } from "../transports/stream.js";
import { type FireflyPayload, HEADER_BYTES } from "./packets.js";
import { FireflyReplies, type ReplySettings } from "./replies.js";
import { FireflyMeter, type FireflyStats } from "./stats.js";

export interface FireflyConnection {
  /** Counts from 1, and is never used again by its server. */
  readonly id: number;
  readonly address: string | undefined;
  readonly open: boolean;
  readonly stats: FireflyStats;
  takeStats(): FireflyStats;
  /** Sends a packet now, ahead of replies that are not ready. Does nothing once closed. */
  push(command: number, payload?: FireflyPayload): void;
  /** Disconnects after what has been pushed. `reason` goes to the `disconnect` event, not to the client. */
  close(reason?: string): void;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a command may end in a call that returns nothing
type Reply = FireflyPayload | null | undefined | void;

/** What it returns is the reply, unless that is empty. */
export type FireflyCommand = (payload: Buffer, connection: FireflyConnection) => Reply | PromiseLike<Reply>;

/** What the connections of one server share. */
export interface FireflyHost extends ReplySettings {
  commands: Map<number, FireflyCommand>;
  meter: FireflyMeter;
  ended(connection: FireflySocket, reason: SyncError): void;
}

/** One client's socket, kept inside the limits. */
export class FireflySocket implements FireflyConnection {
  readonly address: string | undefined;
  open = true;
  private readonly reader: PacketReader;
  private readonly replies: FireflyReplies;
  private readonly rateLimit: RateLimit;
  private readonly meter: FireflyMeter;
  /** Runs to `packetMs` inside a packet, and to `silenceMs` between packets. */
  private readonly inputTimer: Timer;
  private readonly outputTimer: Timer;

  constructor(
    readonly id: number,
    private readonly socket: Socket,
    private readonly host: FireflyHost,
  ) {
    const { clock, limits, packets } = host;
    this.address = socket.remoteAddress;
    this.reader = new PacketReader(HEADER_BYTES, (header) => packets.measure(header));
    this.replies = new FireflyReplies(host, {
      admit: () => this.admit(),
      write: (packet) => this.write(packet),
      idle: () => this.endIfDone(),
    });
    this.rateLimit = new RateLimit(limits.perSecond, Math.max(1, limits.perSecond * RATE_WINDOW_SECONDS), clock.now());
    this.meter = new FireflyMeter(clock, host.meter);
    this.inputTimer = new Timer(clock, () =>
      this.end(
        this.reader.partial
          ? new SyncError("timeout", "A packet took over limits.packetMs to arrive")
          : new SyncError("silence", "The client sent nothing for limits.silenceMs"),
      ),
    );
    this.outputTimer = new Timer(clock, () =>
      this.end(new SyncError("queue-full", "The client read nothing for limits.queuedMs")),
    );
    socket.on("data", (chunk: Buffer) => this.receive(chunk));
    socket.on("end", () => this.endIfDone());
    socket.on("error", (cause) =>
      this.end(new SyncError("link-lost", `The link failed: ${explain(cause)}`, { cause })),
    );
    this.awaitInput();
  }

  get stats(): FireflyStats {
    return this.meter.total();
  }

  takeStats(): FireflyStats {
    return this.meter.take();
  }

  push(command: number, payload: FireflyPayload = ""): void {
    this.send(this.host.packets.write(command, payload));
  }

  close(reason = "The server closed the connection"): void {
    this.end(new SyncError("kicked", reason));
  }

  send(packet: Buffer): void {
    if (this.open && this.admit()) this.write(packet);
  }

  end(reason: SyncError): void {
    if (!this.open) return;
    const { socket } = this;
    this.open = false;
    this.inputTimer.stop();
    this.outputTimer.stop();
    this.replies.stop();
    if (reason.code === "queue-full") socket.destroy();
    else hangUp(socket);
    this.host.ended(this, reason);
  }

  /** A client that has only shut its sending side still gets its replies. */
  private endIfDone(): void {
    if (!this.socket.readableEnded) return;
    this.inputTimer.stop();
    if (this.replies.pending === 0) this.end(new SyncError("closed", "The client closed the connection"));
  }

  private receive(chunk: Buffer): void {
    if (!this.open) return;
    this.meter.add("bytesReceived", chunk.length);
    let samePacket = this.reader.partial;
    try {
      for (const packet of this.reader.read(chunk)) {
        samePacket = false;
        this.dispatch(packet);
        if (!this.open) return;
      }
    } catch (cause) {
      this.end(cause instanceof SyncError ? cause : new SyncError("protocol-error", explain(cause), { cause }));
      return;
    }
    if (!samePacket) this.awaitInput();
  }

  private awaitInput(): void {
    const ms = this.reader.partial ? this.host.limits.packetMs : this.host.limits.silenceMs;
    if (ms === Infinity) this.inputTimer.stop();
    else this.inputTimer.start(ms);
  }

  private dispatch(packet: Buffer): void {
    const { clock, commands, limits, packets } = this.host;
    this.meter.add("packetsReceived", 1);
    if (!this.rateLimit.take(1, clock.now())) {
      throw new SyncError("rate-exceeded", "The client sent more packets than limits.perSecond");
    }
    const { command, payload } = packets.read(packet);
    const handler = commands.get(command);
    if (!handler) this.meter.add("unknownCommands", 1);
    else if (this.replies.pending < limits.pendingCalls) this.replies.run(command, () => handler(payload, this));
    else throw new SyncError("too-many-calls", "The client has more commands under way than limits.pendingCalls");
  }

  /** Leaves out the new packet, so that one of any size can go to a client that keeps up. */
  private admit(): boolean {
    if (this.socket.writableLength + this.replies.heldBytes <= this.host.limits.queuedBytes) return true;
    this.end(new SyncError("queue-full", "Over limits.queuedBytes were waiting for the client"));
    return false;
  }

  private write(packet: Buffer): void {
    this.meter.add("bytesSent", packet.length);
    this.meter.add("packetsSent", 1);
    this.socket.write(packet, this.watchOutput);
    if (!this.outputTimer.running) this.watchOutput();
  }

  private readonly watchOutput = (): void => {
    if (this.open && this.socket.writableLength > 0) this.outputTimer.start(this.host.limits.queuedMs);
    else this.outputTimer.stop();
  };
}
