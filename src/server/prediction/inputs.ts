import { Stepper } from "../../motion/stepper.js";
import type { Input } from "../../protocol/motion.js";
import { bidirectional } from "../../schema/direction.js";
import { withEffect } from "../../schema/effects.js";
import type { Engine } from "../engine.js";
import type { Session } from "../peers/session.js";
import type { ServerObject } from "../state/server-object.js";
import type { Sight } from "./rewind.js";

/** How many ticks without input can be made up for, and so how many inputs may wait. */
const BACKLOG_SECONDS = 1;
/** Up to this many may wait without being hurried, which evens out jitter. Beyond it, up to so many run in a tick. */
const BUFFERED = 2;
const MOST_PER_TICK = 3;

/** The inputs of one owner to one object. */
interface Stream {
  readonly session: Session;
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
  private readonly streams = new Map<ServerObject, Stream>();
  private readonly stepper: Stepper;
  private readonly backlog: number;

  constructor(private readonly engine: Engine) {
    const { tickRate } = engine.settings;
    this.backlog = Math.max(BACKLOG_SECONDS * tickRate, BUFFERED + 1);
    this.stepper = new Stepper("server", tickRate, (schema, describe) =>
      engine.problems.once(schema, "step", describe),
    );
  }

  add(session: Session, input: Input, seenTick: number): void {
    const object = this.engine.objects.population.byID.get(input.objectID);
    if (object?.schema !== input.schema) return;
    if (object.ownedBy !== session.peer) {
      // It may get the object back before it hears of losing it, and would then wait for these for ever.
      if (session.baseline.knows(object)) this.acknowledge(session, input);
      return;
    }
    let stream = this.streams.get(object);
    if (!stream || !this.isCurrent(object, stream)) {
      if (stream) this.close(object, stream);
      const { ownershipAt } = object;
      stream = {
        session,
        ownershipAt,
        queue: [],
        heardAt: 0,
        credit: Math.min(this.engine.tickNumber - ownershipAt, this.backlog),
      };
      this.streams.set(object, stream);
      session.controlled.add(object);
      object.table.reckoner?.setExact(object.row, true);
    }
    stream.heardAt = this.engine.tickNumber;
    if (seenTick < object.ownershipAt || object.objectMode !== bidirectional) this.acknowledge(session, input);
    else if (stream.queue.push({ input, sight: session.sight }) > this.backlog) this.skip(stream);
  }

  run(): void {
    if (this.streams.size === 0) return;
    for (const [object, stream] of this.streams) {
      const { queue } = stream;
      stream.credit = Math.min(stream.credit + 1, this.backlog);
      this.skipStale(stream);
      for (let ran = 0; ran < MOST_PER_TICK && stream.credit >= 1 && queue.length > (ran === 0 ? 0 : BUFFERED); ran++) {
        if (this.isCurrent(object, stream)) this.step(object, stream);
      }
      // Control has ended, so tolerances apply again. A new stream starts with the credit that this one has by now.
      const idle = queue.length === 0 && this.engine.tickNumber - stream.heardAt > this.backlog;
      if (idle || !this.isCurrent(object, stream)) this.close(object, stream);
    }
  }

  /** Runs a peer's waiting inputs, so that a call or message does not overtake them. It may borrow this tick's credit. */
  catchUp({ controlled }: Session): void {
    if (controlled.size === 0) return;
    for (const object of controlled) {
      const stream = this.streams.get(object) as Stream;
      this.skipStale(stream);
      while (stream.queue.length > 0 && stream.credit >= 0 && this.isCurrent(object, stream)) this.step(object, stream);
    }
  }

  /** What was pressed before the link broke is no longer what the player wants. */
  private skipStale(stream: Stream): void {
    const { session, queue } = stream;
    const isStale = (): boolean => queue[0].input.resumes !== session.resumes || !session.channel.line;
    while (queue.length > 0 && isStale()) this.skip(stream);
  }

  private step(object: ServerObject, stream: Stream): void {
    const { session } = stream;
    const { input, sight } = stream.queue.shift() as Stream["queue"][0];
    const latest = session.sight;
    stream.credit--;
    this.engine.capturer.touch(object);
    this.engine.objects.handOut(object);
    // While it runs, `seenBy` gives the screen that this input was made on.
    session.sight = { ...sight, appliedAt: this.engine.tickNumber };
    const effect = { input: input.serial, calls: session.effectCalls, peer: session.peer };
    this.stepper.run(object, input.value, (run) => withEffect(effect, run));
    session.sight = latest;
    this.acknowledge(session, input);
  }

  private isCurrent(object: ServerObject, { session, ownershipAt }: Stream): boolean {
    return object.alive && session.open && object.ownedBy === session.peer && object.ownershipAt === ownershipAt;
  }

  private close(object: ServerObject, stream: Stream): void {
    while (stream.queue.length > 0) this.skip(stream);
    this.streams.delete(object);
    stream.session.controlled.delete(object);
    if (object.alive) object.table.reckoner?.setExact(object.row, false);
  }

  private skip({ session, queue }: Stream): void {
    this.acknowledge(session, (queue.shift() as Stream["queue"][0]).input);
  }

  private acknowledge({ baseline }: Session, { objectID, serial }: Input): void {
    baseline.stepped.set(objectID, Math.max(serial, baseline.stepped.get(objectID) ?? 0));
  }
}
