import { Stepper } from "../../motion/stepper.js";
import type { Input } from "../../protocol/motion.js";
import { bidirectional } from "../../schema/direction.js";
import { withEffect } from "../../schema/effects.js";
import type { Engine } from "../engine.js";
import type { Connection } from "../peers/session.js";
import type { Entry } from "../state/server-object.js";
import type { Sight } from "./rewind.js";

/** How many ticks without input can be made up for, and so how many inputs may wait. */
const BACKLOG_SECONDS = 1;
/** Up to this many may wait without being hurried, which evens out jitter. Beyond it, up to so many run in a tick. */
const BUFFERED = 2;
const MOST_PER_TICK = 3;

/** The inputs of one owner to one object. */
interface Stream {
  readonly connection: Connection;
  /** The ownership that it belongs to. */
  readonly ownershipAt: number;
  readonly queue: { input: Input; sight: Sight }[];
  /** Inputs that may still run. One is earned each tick, so a fast clock gains nothing. */
  credit: number;
  /** The tick of its latest input. */
  heardAt: number;
}

/** Runs owners' inputs through their objects' `@predicted` methods. Every input is acknowledged, run or not. */
export class Inputs {
  private readonly streams = new Map<Entry, Stream>();
  private readonly stepper: Stepper;
  private readonly backlog: number;

  constructor(private readonly engine: Engine) {
    const { tickRate } = engine.settings;
    this.backlog = Math.max(BACKLOG_SECONDS * tickRate, BUFFERED + 1);
    this.stepper = new Stepper("server", tickRate, (schema, describe) =>
      engine.problems.once(schema, "step", describe),
    );
  }

  add(connection: Connection, input: Input, seenTick: number): void {
    const entry = this.engine.objects.population.byID.get(input.objectID);
    if (entry?.schema !== input.schema) return;
    if (entry.ownedBy !== connection.peer) {
      // It may get the object back before it hears of losing it, and would then wait for these for ever.
      if (connection.knowledge.knows(entry)) this.acknowledge(connection, input);
      return;
    }
    let stream = this.streams.get(entry);
    if (!stream || !this.isCurrent(entry, stream)) {
      if (stream) this.close(entry, stream);
      const { ownershipAt } = entry;
      stream = {
        connection,
        ownershipAt,
        queue: [],
        heardAt: 0,
        credit: Math.min(this.engine.tickNumber - ownershipAt, this.backlog),
      };
      this.streams.set(entry, stream);
      connection.controlled.add(entry);
      entry.table.reckoner?.setExact(entry.row, true);
    }
    stream.heardAt = this.engine.tickNumber;
    if (seenTick < entry.ownershipAt || entry.objectMode !== bidirectional) this.acknowledge(connection, input);
    else if (stream.queue.push({ input, sight: connection.sight }) > this.backlog) this.skip(stream);
  }

  run(): void {
    if (this.streams.size === 0) return;
    for (const [entry, stream] of this.streams) {
      const { queue } = stream;
      stream.credit = Math.min(stream.credit + 1, this.backlog);
      this.skipStale(stream);
      for (let ran = 0; ran < MOST_PER_TICK && stream.credit >= 1 && queue.length > (ran === 0 ? 0 : BUFFERED); ran++) {
        if (this.isCurrent(entry, stream)) this.step(entry, stream);
      }
      // Control has ended, so tolerances apply again. A new stream starts with the credit that this one has by now.
      const idle = queue.length === 0 && this.engine.tickNumber - stream.heardAt > this.backlog;
      if (idle || !this.isCurrent(entry, stream)) this.close(entry, stream);
    }
  }

  /** Runs a peer's waiting inputs, so that a call or message does not overtake them. It may borrow this tick's credit. */
  catchUp({ controlled }: Connection): void {
    if (controlled.size === 0) return;
    for (const entry of controlled) {
      const stream = this.streams.get(entry) as Stream;
      this.skipStale(stream);
      while (stream.queue.length > 0 && stream.credit >= 0 && this.isCurrent(entry, stream)) this.step(entry, stream);
    }
  }

  /** What was pressed before the link broke is no longer what the player wants. */
  private skipStale(stream: Stream): void {
    const { connection, queue } = stream;
    const isStale = (): boolean => queue[0].input.resumes !== connection.resumes || !connection.channel.line;
    while (queue.length > 0 && isStale()) this.skip(stream);
  }

  private step(entry: Entry, stream: Stream): void {
    const { connection } = stream;
    const { input, sight } = stream.queue.shift() as Stream["queue"][0];
    const latest = connection.sight;
    stream.credit--;
    this.engine.capturer.touch(entry);
    this.engine.objects.handOut(entry);
    // While it runs, `seenBy` gives the screen that this input was made on.
    connection.sight = { ...sight, appliedAt: this.engine.tickNumber };
    const effect = { input: input.serial, calls: connection.effectCalls, peer: connection.peer };
    this.stepper.run(entry, input.value, (run) => withEffect(effect, run));
    connection.sight = latest;
    this.acknowledge(connection, input);
  }

  private isCurrent(entry: Entry, { connection, ownershipAt }: Stream): boolean {
    return entry.alive && connection.open && entry.ownedBy === connection.peer && entry.ownershipAt === ownershipAt;
  }

  private close(entry: Entry, stream: Stream): void {
    while (stream.queue.length > 0) this.skip(stream);
    this.streams.delete(entry);
    stream.connection.controlled.delete(entry);
    if (entry.alive) entry.table.reckoner?.setExact(entry.row, false);
  }

  private skip({ connection, queue }: Stream): void {
    this.acknowledge(connection, (queue.shift() as Stream["queue"][0]).input);
  }

  private acknowledge({ knowledge }: Connection, { objectID, serial }: Input): void {
    knowledge.stepped.set(objectID, Math.max(serial, knowledge.stepped.get(objectID) ?? 0));
  }
}
