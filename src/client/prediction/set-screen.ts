import type { Schema } from "../../schema/schema.js";
import { handBack } from "./hand-back.js";
import type { Member } from "./member.js";
import type { PredictionParts } from "./parts.js";
import { PredictedDisplay } from "./predicted-display.js";
import { restore } from "./rewinding.js";
import type { SetSimulation } from "./set-simulation.js";

/** Shows the game a set's members as of the newest predicted tick. */
export class SetScreen {
  private readonly tickMs: number;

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

  /** `shown` has the members from before the replay, which has gone on for `extraTicks` more. */
  noteReplay(now: number, shown: ReadonlyMap<Member, unknown>, extraTicks: number): void {
    const { present, base } = this.simulation;
    for (const member of present) {
      const { object, display, bornAt, shownBornAt } = member;
      const laterTicks = bornAt === null || shownBornAt === null ? 0 : bornAt - shownBornAt - extraTicks;
      display?.corrected(now, (!shown.has(member) && laterTicks <= 0) || object.teleportedAt === base, laterTicks);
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
    const present = new Set(simulation.present);
    const known = new Set([...(confirmed ?? simulation.members.values()), ...present]);
    // Presses that have piled up run one a tick, so the newest may be put off beyond the present. Its spawn stands and waits.
    const waiting = new Set(
      [...spawns.pending].flatMap((spawn) =>
        simulation.members.get(spawn.source)?.inputs?.isPutOff(spawn.input) ? [spawn.object] : [],
      ),
    );
    for (const member of simulation.members.values()) {
      const { object } = member;
      if (!object.alive || (object.id > 0 && !known.has(member))) {
        this.release(member);
        continue;
      }
      object.ahead = true;
      if (present.has(member)) member.shownBornAt = member.bornAt;
      member.display ??= new PredictedDisplay(object, this.tickMs);
      stage.displayedOf(object).prediction = member.display;
      presence.setHidden(object, !present.has(member) && !waiting.has(object));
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
