import { withRounding } from "../../motion/rounding.js";
import type { Input } from "../../protocol/motion.js";
import { Hook } from "../../util/hook.js";
import { StateMap } from "../../util/state-map.js";
import type { Session } from "../peers/session.js";
import type { Capturer } from "../state/capture.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import type { WorldTime } from "../time.js";
import type { Acknowledgements } from "./acknowledgements.js";
import type { Sight, Sights } from "./sights.js";
import type { StepRunner } from "./step-runner.js";
import { isCurrent, type Tenure, takesInput } from "./tenure.js";

/** How many ticks without input can be made up for, and so how many inputs may wait. */
const BACKLOG_SECONDS = 1;
/** Up to this many may wait without being hurried, which evens out jitter. Beyond it, up to so many run in a tick. */
const BUFFERED = 2;
const MOST_PER_TICK = 3;

/** The inputs of one owner to one object. */
interface Stream extends Tenure {
  readonly queue: { input: Input; sight: Sight }[];
  /** Inputs that may still run. One is earned each tick, so a fast clock gains nothing. */
  credit: number;
  /** The tick of its latest input. */
  heardAt: number;
}

/** Runs owners' inputs to objects outside a predicted set, each once and in order, whenever they arrive. */
export class LoneInputs {
  /** An owner has begun to send an object inputs, or has ceased to. */
  readonly controlChanged = new Hook<[ServerObject, controlled: boolean]>();
  private readonly streams = new Map<ServerObject, Stream>();
  private readonly controlled = new StateMap<Session, Set<ServerObject>>(() => new Set());
  private readonly backlog: number;

  constructor(
    private readonly objects: WorldObjects,
    private readonly capturer: Capturer,
    private readonly runner: StepRunner,
    private readonly acknowledgements: Acknowledgements,
    private readonly sights: Sights,
    private readonly time: WorldTime,
    tickRate: number,
  ) {
    this.backlog = Math.max(BACKLOG_SECONDS * tickRate, BUFFERED + 1);
  }

  /** Takes an input from the object's owner. */
  add(session: Session, object: ServerObject, input: Input, seenTick: number): void {
    let stream = this.streams.get(object);
    if (!stream || !isCurrent(object, stream)) {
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
      this.controlled.of(session).add(object);
      this.controlChanged.emit(object, true);
    }
    stream.heardAt = this.time.tickNumber;
    if (!takesInput(object, seenTick)) this.acknowledge(session, input);
    else if (stream.queue.push({ input, sight: this.sights.of(session) }) > this.backlog) this.skip(stream);
  }

  run(): void {
    if (this.streams.size === 0) return;
    for (const [object, stream] of this.streams) {
      const { queue } = stream;
      stream.credit = Math.min(stream.credit + 1, this.backlog);
      this.skipStale(stream);
      for (let ran = 0; ran < MOST_PER_TICK && stream.credit >= 1 && queue.length > (ran === 0 ? 0 : BUFFERED); ran++) {
        if (isCurrent(object, stream)) this.step(object, stream);
      }
      // Control has ended, so tolerances apply again. A new stream starts with the credit that this one has by now.
      const idle = queue.length === 0 && this.time.tickNumber - stream.heardAt > this.backlog;
      if (idle || !isCurrent(object, stream)) this.close(object, stream);
    }
  }

  /** Runs a peer's waiting inputs, so that a call or message does not overtake them. It may borrow this tick's credit. */
  catchUp(session: Session): void {
    const controlled = this.controlled.get(session);
    if (!controlled?.size) return;
    for (const object of controlled) {
      const stream = this.streams.get(object) as Stream;
      this.skipStale(stream);
      while (stream.queue.length > 0 && stream.credit >= 0 && isCurrent(object, stream)) this.step(object, stream);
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
    stream.credit--;
    this.capturer.touch(object);
    this.objects.handOut(object);
    withRounding([object], () => this.runner.run(object, input.value, { session, input: input.serial, sight }));
    this.acknowledge(session, input);
  }

  private close(object: ServerObject, stream: Stream): void {
    while (stream.queue.length > 0) this.skip(stream);
    this.streams.delete(object);
    this.controlled.of(stream.session).delete(object);
    if (object.alive) this.controlChanged.emit(object, false);
  }

  private skip({ session, queue }: Stream): void {
    this.acknowledge(session, (queue.shift() as Stream["queue"][0]).input);
  }

  private acknowledge(session: Session, { objectID, serial }: Input): void {
    this.acknowledgements.add(session, objectID, serial);
  }
}
