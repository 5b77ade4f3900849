import { equal, type Snapshot } from "../../codec/snapshot.js";
import { SyncError } from "../../errors.js";
import type { Field } from "../../schema/field.js";
import type { Session } from "../connection/session.js";
import { HiddenState } from "./hidden-state.js";
import type { Member } from "./member.js";
import type { SetSimulation } from "./set-simulation.js";
import { Suspicion } from "./suspicion.js";

/** Reports a set's mispredictions that no late or changed input explains, with their likely cause. */
export class SetDiagnosis {
  private readonly suspicion: Suspicion;
  private probedAt = -Infinity;

  constructor(
    private readonly session: Session,
    private readonly simulation: SetSimulation,
  ) {
    this.suspicion = new Suspicion(session);
  }

  noteMatch(): void {
    for (const field of this.suspicion.suspects) this.suspicion.isSteady(field, false);
  }

  /** Call it after the replay. `wrong` has the fields that the frame had otherwise, each with one of their members. */
  noteMismatch(wrong: Map<Field, Member>, confirmed: Member[]): void {
    const { simulation, suspicion, session } = this;
    for (const field of suspicion.suspects) if (!wrong.has(field as Field)) suspicion.isSteady(field, false);
    const steady: [Field, Member][] = [];
    for (const entry of wrong) if (suspicion.isSteady(entry[0], true)) steady.push(entry);
    // A probe costs a replay.
    if (simulation.base - this.probedAt < session.tickRate || simulation.outcomes.length === 0) return;
    this.probedAt = simulation.base;
    const { unstable, hidden } = this.probe(confirmed);
    const unsynced = hidden.length > 0 && `the steps change ${hidden.join(", ")}, without @sync`;
    if (unstable) {
      const outside =
        "the steps depend on something that is no field, such as Math.random(), the time, or a physics world that is kept";
      this.report(unstable, `is mispredicted, as its replays come out differently: ${unsynced || outside}`);
      return;
    }
    for (const [field, member] of steady) {
      const cause = this.isStepped(field, member)
        ? unsynced || this.likelyCause(confirmed)
        : field.smooth && this.unsteppedCause;
      if (cause) this.report(field, `keeps being mispredicted: ${cause}`);
    }
  }

  private readonly unsteppedCause =
    "the server changes it, and the steps here do not. Change it in the set's step, not in the tick event";

  private likelyCause(confirmed: Member[]): string {
    const secret = confirmed.find(({ object, inputs }) => !inputs && object.schema.step?.rules.hasSecrets);
    if (secret)
      return `it may depend on the secret input of ${secret.object.schema.step?.label}, which other players are not sent`;
    return "the server changes it outside the steps too, or they read something that this client is not sent, or an object out of its view";
  }

  private isStepped(field: Field, member: Member): boolean {
    return !equal(member.row[field.index] as Snapshot, member.object.replica.snapshotOf(member.object, field));
  }

  /** Replays once more. Nothing else can change between the two, so a difference proves that the steps keep something to themselves. */
  private probe(confirmed: Member[]): { unstable: Field | undefined; hidden: string[] } {
    const { simulation } = this;
    const rows = new Map(simulation.present.map((member) => [member, member.row]));
    const states = confirmed.map(({ object }) => new HiddenState(object));
    simulation.replay(simulation.base, simulation.tick, confirmed, () => {
      for (const state of states) state.look(false);
    });
    for (const state of states) state.look(true);
    const unstable = [...rows].map(([member, row]) => member.changedFrom(row)).find(Boolean);
    return { unstable, hidden: [...new Set(states.flatMap(({ changed }) => [...changed]))] };
  }

  private report(field: Field, problem: string): void {
    // One cause upsets many fields, so each kind of cause is told once.
    this.session.host.replica.reportOnce(
      this,
      problem,
      () => new SyncError("mispredicted", `${field.label} ${problem}`),
    );
  }
}
