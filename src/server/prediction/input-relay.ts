import { BitWriter } from "../../codec/bit-writer.js";
import { equal, type Snapshot } from "../../codec/snapshot.js";
import { type InputTime, writeInputTimes, writeRelayedInput } from "../../protocol/prediction.js";
import type { InputRules } from "../../schema/input-rules.js";
import type { Recipient } from "../state/baseline.js";
import type { Frame } from "../state/frame.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import type { WorldTime } from "../time.js";

/** A frame tells of no more arrivals than these, the latest. */
const MOST_TIMES = 16;

/** A member's input as other players see it, and its section, which is encoded once for all of them. */
interface Relayed {
  value: Snapshot;
  bytes: Uint8Array;
}

/** A client that has sent the set an input, and so predicts it. */
class Predicting {
  readonly times: InputTime[] = [];
  newestTick = 0;
  /** It gets a frame at every send up to this tick, even if nothing moves, so that it can tell what has been run. */
  followedUntil = 0;
  readonly sent = new WeakMap<ServerObject, Relayed>();
}

/** Tells the clients that predict a set when their inputs have arrived, and what the other members' inputs are. */
export class InputRelay {
  private readonly relayed = new Map<ServerObject, Relayed>();
  private readonly clients = new WeakMap<Recipient, Predicting>();
  private readonly writer = new BitWriter();
  private followedUntil = 0;

  constructor(
    private readonly send: Send,
    private readonly time: WorldTime,
    /** How long a client is followed after its last input. */
    private readonly followTicks: number,
  ) {
    send.writer.sections.add((writer, frame) => this.write(writer, frame));
  }

  predicts(recipient: Recipient): boolean {
    return (this.clients.get(recipient)?.followedUntil ?? -1) >= this.time.tickNumber;
  }

  noteArrival(recipient: Recipient, tick: number): void {
    const client = this.clients.get(recipient) ?? new Predicting();
    const arrivedAt = this.time.tickNumber;
    this.clients.set(recipient, client);
    if (tick <= client.newestTick) return;
    client.newestTick = tick;
    client.followedUntil = Math.max(tick, arrivedAt) + this.followTicks;
    this.followedUntil = Math.max(this.followedUntil, client.followedUntil);
    if (client.times.push({ tick, arrivedAt }) > MOST_TIMES) client.times.shift();
  }

  /** Returns the bytes that each of its viewers is sent for it, which are none if it is as before. */
  noteInput(object: ServerObject, rules: InputRules, input: Snapshot): number {
    const { writer } = this;
    const value = rules.shown(input);
    const before = this.relayed.get(object);
    if (before && equal(before.value, value)) return 0;
    rules.codec.write(writer.reset(), value);
    const encoded = writer.finish();
    writeRelayedInput(writer.reset(), object.id, encoded);
    this.relayed.set(object, { value, bytes: writer.finish() });
    this.send.wake();
    return encoded.length;
  }

  /** Call it once a tick. */
  keepSending(): void {
    if (this.time.tickNumber <= this.followedUntil) this.send.wake();
  }

  forget(object: ServerObject): void {
    this.relayed.delete(object);
  }

  private write(writer: BitWriter, { recipient, baseline }: Frame): void {
    const client = this.clients.get(recipient);
    if (!client) return;
    const { tickNumber } = this.time;
    if (client.times.length > 0 || baseline.sentTick < client.followedUntil)
      writeInputTimes(writer, client.times.splice(0), tickNumber);
    for (const [object, relayed] of this.relayed) {
      if (!baseline.knows(object)) {
        client.sent.delete(object);
      } else if (client.sent.get(object) !== relayed) {
        client.sent.set(object, relayed);
        writer.bytes(relayed.bytes);
      }
    }
  }
}
