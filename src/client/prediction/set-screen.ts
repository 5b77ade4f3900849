import type { Schema } from "../../schema/schema.js";
import type { ClientObject } from "../state/client-object.js";
import { handBack } from "./hand-back.js";
import type { Member } from "./member.js";
import type { PredictionParts } from "./parts.js";
import { PredictedDisplay } from "./predicted-display.js";
import { restore } from "./rewinding.js";
import type { SetSimulation } from "./set-simulation.js";

/** Shows the game a set's members as of the newest predicted tick. */
export class SetScreen {
  private readonly tickMs: number;
  private showings = 0;

  constructor(
    private readonly simulation: SetSimulation,
    private readonly schemas: ReadonlySet<Schema>,
    private readonly parts: PredictionParts,
  ) {
    this.tickMs = 1000 / parts.stage.session.tickRate;
    parts.spawns.confirmed.add((object, tick) => {
      const member = simulation.members.get(object);
      if (member) member.bornAt = tick;
      else parts.presence.setHidden(object, false);
      object.ahead = !!member;
    });
  }

  /** A new tick has been run, which was due at `dueAt`. */
  noteStep(now: number, dueAt: number): void {
    const { present, tick } = this.simulation;
    for (const { display, bornAt, shownBornAt } of present) {
      if (bornAt === tick && shownBornAt !== null) display?.corrected(now, false, tick - shownBornAt);
      else display?.stepped(dueAt);
    }
  }

  /** A replay has gone on for `extraTicks` more than had been run before. */
  noteReplay(now: number, extraTicks: number): void {
    const { present, base } = this.simulation;
    for (const { object, display, bornAt, shownBornAt, shownRow } of present) {
      const laterTicks = bornAt === null || shownBornAt === null ? 0 : bornAt - shownBornAt - extraTicks;
      display?.corrected(now, (!shownRow && laterTicks <= 0) || object.teleportedAt === base, laterTicks);
    }
  }

  /** Gives every member back to the server's values. */
  clear(): void {
    for (const member of this.simulation.members.values()) this.release(member);
  }

  /** Brings the screen, and what the game finds, into line with the members of the newest tick. After a replay, `confirmed` are those that it began with. */
  show(confirmed?: Member[]): void {
    const { simulation } = this;
    const { stage, presence, spawns } = this.parts;
    const showing = ++this.showings;
    for (const member of confirmed ?? []) member.confirmedAt = showing;
    for (const member of simulation.present) member.presentAt = showing;
    // Presses that have piled up run one a tick, so the newest may be put off beyond the present. Its spawn stands and waits.
    const waiting = new Set<ClientObject>();
    for (const { source, input, object } of spawns.pending)
      if (simulation.members.get(source)?.inputs?.isPutOff(input)) waiting.add(object);
    for (const member of simulation.members.values()) {
      const { object } = member;
      const isPresent = member.presentAt === showing;
      const isKnown = !confirmed || isPresent || member.confirmedAt === showing;
      if (!object.alive || (object.id > 0 && !isKnown)) {
        this.release(member);
        continue;
      }
      object.ahead = true;
      if (isPresent) member.shownBornAt = member.bornAt;
      member.display ??= new PredictedDisplay(object, this.tickMs);
      stage.displayedOf(object).prediction = member.display;
      presence.setHidden(object, !isPresent && !waiting.has(object));
      object.replica.markChanged(object);
    }
    for (const spawn of spawns.pending) {
      const { source, object } = spawn;
      if (this.schemas.has(source.schema) && !this.schemas.has(object.schema))
        presence.setHidden(object, !simulation.spawned.has(spawn) && !waiting.has(object));
    }
  }

  /** One that has left keeps its display, so that it leaves the screen at once. */
  private release({ object, display }: Member): void {
    this.simulation.members.delete(object);
    if (!object.alive) return;
    object.ahead = false;
    restore(object);
    this.parts.presence.setHidden(object, false);
    const { stage } = this.parts;
    if (display)
      handBack(
        stage.displayedOf(object),
        stage.clock,
        this.simulation.outcomes.length * this.tickMs + stage.clock.delayMs + 1,
      );
  }
}
