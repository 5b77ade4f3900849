import { SyncError } from "../../errors.js";
import {
  aheadTicks,
  type InputTime,
  readInputTimes,
  readRelayedInput,
  repeatTicks,
} from "../../protocol/prediction.js";
import { Section } from "../../protocol/sections.js";
import type { Field } from "../../schema/field.js";
import { memberSchemas, type PredictedSet } from "../../schema/predicted-set.js";
import type { Schema } from "../../schema/schema.js";
import { Timer } from "../../util/clock.js";
import type { Session } from "../connection/session.js";
import type { ClientObject } from "../state/client-object.js";
import { InputClock } from "./input-clock.js";
import type { Member } from "./member.js";
import { OwnInputs } from "./own-inputs.js";
import { type PredictionParts, takesInputs } from "./parts.js";
import { SetDiagnosis } from "./set-diagnosis.js";
import { SetScreen } from "./set-screen.js";
import { SetSimulation } from "./set-simulation.js";

/** Until the first inputs have been timed, they are made for this many ticks after their expected arrival. */
const FIRST_MARGIN = 2.5;

/** Runs a set ahead of the server while this client controls a member, and replays it where a frame says otherwise. */
export class SetPrediction {
  private readonly session: Session;
  private readonly simulation: SetSimulation;
  private readonly diagnosis: SetDiagnosis;
  private readonly screen: SetScreen;
  private readonly timer: Timer;
  private readonly tickMs: number;
  private readonly repeatTicks: number;
  /** Set while it runs. */
  private clock: InputClock | null = null;
  /** By tick: when its inputs left. */
  private readonly sentAt = new Map<number, number>();
  private newestSent = 0;
  /** The newest tick that the server has repeated an input for, in place of this client's. */
  private lateTick = 0;
  /** Those of the frame at hand. */
  private times: InputTime[] = [];
  private relayed: [objectID: number, input: Uint8Array][] = [];
  /** Whether the ticks have to be replayed even if the frame is as predicted. */
  private invalid = false;
  private flipsSeen = 0;
  private ended = false;

  constructor(
    set: PredictedSet,
    private readonly schemas: ReadonlySet<Schema>,
    private readonly parts: PredictionParts,
  ) {
    const { session, connection } = parts.stage;
    const { frames } = session;
    this.session = session;
    this.tickMs = 1000 / session.tickRate;
    this.repeatTicks = repeatTicks(session.tickRate);
    this.checkClasses(set);
    this.simulation = new SetSimulation(set, schemas, parts);
    this.diagnosis = new SetDiagnosis(session, this.simulation);
    this.screen = new SetScreen(this.simulation, schemas, parts);
    this.timer = new Timer(connection.clock, () =>
      connection.inTurn(() => {
        parts.exclusively(() => this.wake());
        session.flush();
        parts.presence.announce();
      }),
    );
    frames.sections.set(Section.inputTimes, (reader) => this.times.push(...readInputTimes(reader, frames.frame.tick)));
    frames.sections.set(Section.relayedInputs, (reader) => this.relayed.push(readRelayedInput(reader)));
    // A held key that arrives late starts its spawns late, and they are still the same ones to the player.
    parts.spawns.mayPass = (spawn, input, isConfirming) =>
      schemas.has(spawn.source.schema) &&
      spawn.input % 2 === 0 &&
      spawn.input < input &&
      (isConfirming || !this.simulation.spawned.has(spawn));
  }

  get isRunning(): boolean {
    return !!this.clock;
  }

  /** Call it when there may be a member to control. */
  start(): void {
    if (!this.timer.running && !this.ended) this.timer.start(0);
  }

  invalidate(): void {
    this.invalid = true;
  }

  /** Call it when a frame's values are in, and before any of its callbacks. */
  reconcile(now: number): void {
    const { simulation, session, parts } = this;
    const { replica } = session.host;
    let isExplained = this.invalid || this.flipsSeen !== replica.references.flips;
    for (const [id, input] of this.relayed.splice(0)) {
      const object = replica.objects.get(id);
      if (object && simulation.relay(object, input)) isExplained = true;
    }
    this.takeTimes(now);
    if (!this.clock) return;
    // Without a frame, the server's values are still those of the same tick.
    const base = session.applying ? session.outbox.seenTick : simulation.base;
    for (const member of simulation.members.values()) {
      const { object, inputs } = member;
      if (inputs && !takesInputs(object)) member.inputs = null;
      if (inputs && !member.inputs?.confirm(base, parts.stepped.get(object.id) ?? 0)) isExplained = true;
    }
    const confirmed = simulation.confirmed;
    const wrong = isExplained ? undefined : this.compare(base, confirmed);
    const wasLate = this.lateTick > simulation.base;
    if (wrong?.size === 0) {
      simulation.outcomes.splice(0, base - simulation.base);
      simulation.base = base;
      for (const member of simulation.present) if (member.object.alive) member.reapply();
      this.diagnosis.noteMatch();
    } else {
      // Another version's steps may well differ.
      this.replay(base, confirmed, now, wasLate || session.translation ? undefined : wrong);
    }
    parts.spawns.drop(
      ({ source, input }) =>
        this.schemas.has(source.schema) && !simulation.members.get(source)?.inputs?.isPending(input, base),
    );
    parts.stage.stats.ticksAhead = simulation.outcomes.length;
    if (!this.hasInputs) this.stop();
  }

  /** The login is over. */
  end(): void {
    this.ended = true;
    this.timer.stop();
    this.stop();
  }

  private get hasInputs(): boolean {
    return this.awaitsFrames || this.readers.length > 0;
  }

  /** Whether the server has yet to send the frame that includes all of this client's inputs. */
  private get awaitsFrames(): boolean {
    const { members, base } = this.simulation;
    for (const { inputs } of members.values()) if (inputs && !inputs.isOverBy(base)) return true;
    return false;
  }

  /** The members whose inputs are to be read now. */
  private get readers(): [ClientObject, () => unknown][] {
    if (this.parts.stage.connection.paused) return [];
    return [...this.parts.controls].flatMap(([object, { read }]): [ClientObject, () => unknown][] =>
      read && this.schemas.has(object.schema) && takesInputs(object) ? [[object, read]] : [],
    );
  }

  private checkClasses(set: PredictedSet): void {
    const { replica } = this.session.host;
    const [own, servers] = [memberSchemas(set, replica.registry), this.schemas].map(
      (schemas) =>
        Array.from(schemas, ({ name }) => name)
          .sort()
          .join(", ") || "none",
    );
    if (own === servers || this.session.translation) return;
    const message = `The predicted set has ${own} here, and ${servers} on the server: give new World the same set as its predict`;
    replica.reportOnce(set, "predict", () => new SyncError("schema-mismatch", message));
  }

  private takeTimes(now: number): void {
    for (const { tick, arrivedAt } of this.times.splice(0)) {
      const sentAt = this.sentAt.get(tick);
      for (const earlier of this.sentAt.keys()) if (earlier <= tick) this.sentAt.delete(earlier);
      if (sentAt !== undefined) this.clock?.add(sentAt, arrivedAt, now);
      if (arrivedAt <= tick) continue;
      this.lateTick = arrivedAt;
      this.parts.stage.stats.lateInputs++;
    }
  }

  /** The fields that a frame has otherwise than was predicted for its tick. Nothing, if it has other members. */
  private compare(tick: number, confirmed: Member[]): Map<Field, Member> | undefined {
    const outcome = this.simulation.outcomes[tick - this.simulation.base - 1];
    if (outcome?.members.length !== confirmed.length || outcome.members.some((member, i) => member !== confirmed[i]))
      return undefined;
    const wrong = new Map<Field, Member>();
    for (let i = 0; i < confirmed.length; i++) confirmed[i].findMispredicted(outcome.rows[i], wrong);
    return wrong;
  }

  private replay(base: number, confirmed: Member[], now: number, unexplained?: Map<Field, Member>): void {
    const { simulation, session } = this;
    const { stats } = this.parts.stage;
    const { tick } = simulation;
    const shown = simulation.present;
    for (const member of shown) member.shownRow = member.row;
    simulation.replay(base, tick, confirmed);
    if (unexplained) this.diagnosis.noteMismatch(unexplained, confirmed);
    this.invalid = false;
    this.flipsSeen = session.host.replica.references.flips;
    stats.replays++;
    stats.replayedTicks += simulation.outcomes.length;
    this.screen.noteReplay(now, simulation.tick - tick);
    for (const member of base <= tick ? simulation.present : []) {
      const corrected = member.shownRow && member.changedFrom(member.shownRow);
      if (!corrected) continue;
      stats.corrections++;
      stats.lastCorrected = corrected.label;
      break;
    }
    for (const member of shown) member.shownRow = null;
    this.screen.show(confirmed);
  }

  private stop(): void {
    const { simulation, parts } = this;
    this.clock = null;
    this.sentAt.clear();
    parts.spawns.drop(({ source }) => this.schemas.has(source.schema));
    this.screen.clear();
    simulation.present = [];
    simulation.outcomes = [];
    parts.stage.stats.ticksAhead = 0;
  }

  private begin(now: number): InputClock {
    const { session, simulation, tickMs } = this;
    const present = session.time.read(now) / tickMs;
    const oneWay = session.host.meter.roundTripMs / 2 / tickMs;
    // A world at rest sends no frames, and its values are those of any tick since the last one.
    const base = Math.max(session.outbox.seenTick, Math.floor(present - oneWay) - session.ticksPerSend - 2);
    const first = Math.max(Math.ceil(present + oneWay + FIRST_MARGIN), this.newestSent + 1, base + 1);
    const confirmed = simulation.confirmed;
    simulation.replay(base, base, confirmed);
    this.screen.show(confirmed);
    simulation.replay(base, first - 1, confirmed);
    for (const { display } of simulation.present) display?.corrected(now, false);
    this.flipsSeen = session.host.replica.references.flips;
    return new InputClock(tickMs, first, now);
  }

  private wake(): void {
    const { session, simulation, parts, tickMs } = this;
    const { connection } = parts.stage;
    const now = connection.clock.now();
    for (const [object, { read }] of parts.controls)
      if (this.schemas.has(object.schema) && (!read || !object.alive)) parts.controls.delete(object);
    const mostAhead = aheadTicks(session.tickRate, session.ticksPerSend);
    // A tab that has slept in a world at rest has had no frames, and none will come until it sends inputs again.
    if (this.clock && this.clock.read(now) > simulation.base + mostAhead && !this.awaitsFrames) this.stop();
    const mayBegin = connection.status === "connected" && session.time.isMeasured;
    if (!this.clock && mayBegin && this.readers.length > 0) this.clock = this.begin(now);
    if (this.clock && !this.hasInputs) this.stop();
    if (!this.clock) {
      if ([...parts.controls.keys()].some(({ schema }) => this.schemas.has(schema))) this.timer.start(tickMs);
      return;
    }
    const position = this.clock.read(now);
    const due = Math.floor(position + 1e-6);
    this.timer.start(((due + 1 - position) * tickMs) / this.clock.rate);
    const furthest = simulation.base + mostAhead;
    // Inputs that have waited out a long silence say nothing of the link.
    if (due > furthest) this.sentAt.clear();
    parts.stage.clock.update(now);
    while (simulation.tick < Math.min(due, furthest)) {
      const tick = simulation.tick + 1;
      // The server has given up repeating by then, so there is nothing to gain from an older input.
      if (tick >= due - this.repeatTicks && tick > this.newestSent) this.sendInputs(tick, now);
      simulation.run(true);
      this.screen.noteStep(now, now - (position - tick) * tickMs);
      this.screen.show();
    }
  }

  private sendInputs(tick: number, now: number): void {
    for (const [object, read] of this.readers) {
      const input = this.parts.sender.send(object, read, tick);
      if (!input || !object.schema.step) continue;
      const member = this.simulation.memberOf(object);
      member.inputs ??= new OwnInputs(object.schema.step.rules, this.repeatTicks);
      member.inputs.add(tick, input.value);
      this.sentAt.set(tick, now);
      this.newestSent = tick;
    }
  }
}
