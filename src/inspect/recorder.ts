import type { Client } from "../client/client.js";
import type { Session } from "../client/connection/session.js";
import { Applier } from "../codec/apply.js";
import { BitReader } from "../codec/bit-reader.js";
import { unlinked } from "../codec/snapshot.js";
import { ASK, REPLY, readMessage, type WireMessage } from "../protocol/message.js";
import { Section } from "../protocol/sections.js";
import { inWords, MOST_ROWS } from "./report.js";

/** The plot has this many samples. */
export const SAMPLES = 120;

export interface Sample {
  seconds: number;
  /** Bytes by `Class.field`, and all that has come and gone. */
  fields: Map<string, number>;
  received: number;
  sent: number;
}

export interface LoggedMessage {
  time: number;
  way: "sent" | "received";
  label: string;
  text: string;
}

/** Listens in on a client while the panel is open. Stopped, it leaves nothing behind. */
export class Recorder {
  readonly samples: Sample[] = [];
  readonly messages: LoggedMessage[] = [];
  private fields = new Map<string, number>();
  private last: Client["stats"];
  private session: Session | null = null;
  private readonly stopFollowing: () => void;

  constructor(private readonly client: Client) {
    this.last = client.stats;
    this.stopFollowing = client.on("status", () => this.follow(client.connection.session));
    this.follow(client.connection.session);
  }

  /** Ends the present sample. */
  sample(): void {
    const { stats } = this.client;
    const { last, fields, samples } = this;
    const sample = {
      seconds: stats.seconds - last.seconds,
      fields,
      received: stats.bytesReceived - last.bytesReceived,
      sent: stats.bytesSent - last.bytesSent,
    };
    if (sample.seconds <= 0) return;
    if (samples.push(sample) > SAMPLES) samples.shift();
    this.last = stats;
    this.fields = new Map();
  }

  stop(): void {
    this.stopFollowing();
    this.follow(null);
  }

  private follow(session: Session | null): void {
    if (this.session) this.session.frames.meter = this.session.messageTap = null;
    this.session = session;
    if (!session) return;
    session.frames.meter = ({ field: { label } }, bits) =>
      this.fields.set(label, (this.fields.get(label) ?? 0) + bits / 8);
    session.messageTap = (way, label, content) => {
      const message = content instanceof Uint8Array ? this.decode(session, content) : content;
      const entry = { time: this.client.time, way, label, text: message ? this.textOf(message) : "" };
      if (this.messages.unshift(entry) > MOST_ROWS) this.messages.pop();
    };
  }

  private decode({ translation, host }: Session, bytes: Uint8Array): WireMessage | undefined {
    const reader = new BitReader().reset(bytes);
    return reader.bits(8) === Section.message
      ? readMessage(reader, (translation?.wire ?? host.replica.registry).procedures)
      : undefined;
  }

  private textOf({ kind, objectID, values }: WireMessage): string {
    const applier = new Applier((ref) => this.client.connection.replica.resolve(ref));
    const text = values.map((value) => inWords(applier.copy(unlinked(value)))).join(", ");
    if (kind === ASK) return objectID ? `on ${objectID}: ${text}` : text;
    return `${kind === REPLY ? "answer" : "failure"}: ${text}`;
  }
}
