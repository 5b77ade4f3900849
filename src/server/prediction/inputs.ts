import { Stepper } from "../../motion/stepper.js";
import { type Input, readInput, writeStepped } from "../../protocol/motion.js";
import { Section } from "../../protocol/sections.js";
import { bidirectional } from "../../schema/direction.js";
import { type EffectCalls, withEffect } from "../../schema/effects.js";
import type { Registry } from "../../schema/registry.js";
import { Hook } from "../../util/hook.js";
import { StateMap } from "../../util/state-map.js";
import type { FrameReader } from "../peers/frame-reader.js";
import type { Session } from "../peers/session.js";
import type { Problems } from "../problems.js";
import type { Baselines, Recipient } from "../state/baseline.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { Send } from "../state/send.js";
import type { ServerObject } from "../state/server-object.js";
import type { WorldTime } from "../time.js";
import type { Sight, Sights } from "./sights.js";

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

/** One session's objects that it sends inputs to, and by ObjectID, the last input dealt with that it has yet to hear of. */
interface Controller {
  readonly controlled: Set<ServerObject>;
  readonly stepped: Map<number, number>;
}

/** Runs owners' inputs through their objects' `@predicted` methods. Every input is acknowledged, run or not. */
export class Inputs {
  /** An owner has begun to send an object inputs, or has ceased to. */
  readonly controlChanged = new Hook<[ServerObject, controlled: boolean]>();
  private readonly streams = new Map<ServerObject, Stream>();
  private readonly controllers = new StateMap<Recipient, Controller>(() => ({
    controlled: new Set(),
    stepped: new Map(),
  }));
  private readonly stepper: Stepper;
  private readonly backlog: number;

  constructor(
    registry: Registry,
    frames: FrameReader,
    private readonly objects: WorldObjects,
    private readonly capturer: Capturer,
    private readonly send: Send,
    private readonly baselines: Baselines,
    private readonly sights: Sights,
    private readonly effectCalls: StateMap<Session, EffectCalls>,
    private readonly time: WorldTime,
    problems: Problems,
    tickRate: number,
  ) {
    this.backlog = Math.max(BACKLOG_SECONDS * tickRate, BUFFERED + 1);
    this.stepper = new Stepper("server", tickRate, (schema, describe) => problems.once(schema, "step", describe));
    frames.register(Section.input, (reader, session, seenTick) => {
      const input = readInput(reader, registry);
      return () => this.add(session, input, seenTick);
    });
    if (!registry.schemas.some(({ step }) => step)) return;
    frames.beforeMessage.add((session) => this.catchUp(session));
    send.writer.sections.add((writer, { recipient }) => {
      const stepped = this.controllers.get(recipient)?.stepped;
      if (!stepped?.size) return;
      for (const [objectID, serial] of stepped) writeStepped(writer, objectID, serial);
      stepped.clear();
    });
  }

  private add(session: Session, input: Input, seenTick: number): void {
    const object = this.objects.get(input.objectID);
    if (object?.schema !== input.schema) return;
    if (object.ownedBy !== session.peer) {
      // It may get the object back before it hears of losing it, and would then wait for these for ever.
      if (this.baselines.get(session)?.knows(object)) this.acknowledge(session, input);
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
        credit: Math.min(this.time.tickNumber - ownershipAt, this.backlog),
      };
      this.streams.set(object, stream);
      this.controllers.of(session).controlled.add(object);
      this.controlChanged.emit(object, true);
    }
    stream.heardAt = this.time.tickNumber;
    if (seenTick < object.ownershipAt || object.objectMode !== bidirectional) this.acknowledge(session, input);
    else if (stream.queue.push({ input, sight: this.sights.of(session) }) > this.backlog) this.skip(stream);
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
      const idle = queue.length === 0 && this.time.tickNumber - stream.heardAt > this.backlog;
      if (idle || !this.isCurrent(object, stream)) this.close(object, stream);
    }
  }

  /** Runs a peer's waiting inputs, so that a call or message does not overtake them. It may borrow this tick's credit. */
  private catchUp(session: Session): void {
    const controlled = this.controllers.get(session)?.controlled;
    if (!controlled?.size) return;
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
    const latest = this.sights.of(session);
    stream.credit--;
    this.capturer.touch(object);
    this.objects.handOut(object);
    // While it runs, `seenBy` gives the screen that this input was made on.
    this.sights.set(session, { ...sight, appliedAt: this.time.tickNumber });
    const effect = { input: input.serial, calls: this.effectCalls.of(session), peer: session.peer };
    this.stepper.run(object, input.value, (run) => withEffect(effect, run));
    this.sights.set(session, latest);
    this.acknowledge(session, input);
  }

  private isCurrent(object: ServerObject, { session, ownershipAt }: Stream): boolean {
    return object.alive && session.open && object.ownedBy === session.peer && object.ownershipAt === ownershipAt;
  }

  private close(object: ServerObject, stream: Stream): void {
    while (stream.queue.length > 0) this.skip(stream);
    this.streams.delete(object);
    this.controllers.of(stream.session).controlled.delete(object);
    if (object.alive) this.controlChanged.emit(object, false);
  }

  private skip({ session, queue }: Stream): void {
    this.acknowledge(session, (queue.shift() as Stream["queue"][0]).input);
  }

  private acknowledge(session: Session, { objectID, serial }: Input): void {
    const { stepped } = this.controllers.of(session);
    this.send.wake();
    stepped.set(objectID, Math.max(serial, stepped.get(objectID) ?? 0));
  }
}
