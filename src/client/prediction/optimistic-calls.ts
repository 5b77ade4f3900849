import { Applier } from "../../codec/apply.js";
import { Capture } from "../../codec/codec.js";
import { inherit } from "../../codec/diff.js";
import { markRepeats } from "../../codec/holders.js";
import { Composite, equal, type Snapshot, unlinked } from "../../codec/snapshot.js";
import { callbackFailed, Refusal } from "../../errors.js";
import { objectIDsOf } from "../../protocol/message.js";
import { Section } from "../../protocol/sections.js";
import { optimistically } from "../../schema/effects.js";
import type { Field, Members } from "../../schema/field.js";
import type { Procedure } from "../../schema/procedures.js";
import { soon } from "../../util/clock.js";
import type { Session } from "../connection/session.js";
import type { OptimisticFeature } from "../features.js";
import type { ClientObject } from "../state/client-object.js";
import type { Replica } from "../state/replica.js";
import { keepWrites } from "./kept-writes.js";

interface Call {
  requestID: number;
  procedure: Procedure;
  /** Its arguments, as the server gets them. */
  values: Snapshot[];
  /** What it may change: its object, and then those that its arguments refer to. By ID, as one may leave and come back. */
  ids: number[];
}

/** Ties a snapshot to the instances of an equal one. */
function relink(snapshot: Snapshot, shown: Snapshot): void {
  if (!(snapshot instanceof Composite && shown instanceof Composite)) return;
  snapshot.live = shown.live;
  snapshot.items.forEach((item, i) => void relink(item, shown.items[i]));
  snapshot.keys?.forEach((key, i) => void relink(key, shown.keys?.[i]));
}

/** Runs calls with `predict` on top of the server's values, until a frame includes them. */
export class OptimisticCalls implements OptimisticFeature {
  private calls: Call[] = [];
  private dealtWith = 0;
  /** The objects of the calls that are shown. */
  private readonly affected = new Set<ClientObject>();
  private readonly replica: Replica;
  private readonly capture: Capture;
  private updateQueued = false;

  constructor(private readonly session: Session) {
    this.replica = session.host.replica;
    this.capture = new Capture(this.replica);
    session.frames.sections.set(Section.dealtWith, (reader) => {
      this.dealtWith = Math.max(this.dealtWith, reader.uint());
    });
    session.applied.add(() => this.calls.length > 0 && this.runAll());
    session.ending.add(() => {
      this.dealtWith = Infinity;
      this.runAll();
    });
  }

  add(requestID: number, object: ClientObject, procedure: Procedure, given: unknown[]): void {
    const { session } = this;
    const values = procedure.parameters.map((codec, i) => unlinked(this.capture.run(codec, given[i])));
    const ids = objectIDsOf({ objectID: object.id, values });
    const call = { requestID, procedure, values, ids };
    const objects = this.objectsOf(call);
    this.calls.push(call);
    // A predicted object is at a later tick than the one that the call starts from.
    if (objects.some(({ ahead }) => ahead)) this.runAll();
    else this.run([call], new Set(objects), false);
    session.host.inTurn(() => session.host.lifecycle.notify([]));
    if (this.updateQueued) return;
    this.updateQueued = true;
    soon(() => {
      this.updateQueued = false;
      session.host.inTurn(() => session.host.updated(false));
    });
  }

  private objectsOf({ ids }: Call): ClientObject[] {
    return ids.flatMap((id) => this.replica.objects.get(id) ?? []);
  }

  private runAll(): void {
    const objects = new Set([...this.affected, ...this.calls.flatMap((call) => this.objectsOf(call))]);
    this.affected.clear();
    this.calls = this.calls.filter(({ requestID }) => requestID > this.dealtWith);
    this.run(this.calls, objects, true);
    if ([...objects].some(({ ahead }) => ahead)) this.session.expectationChanged.emit();
  }

  /** With `afresh`, it starts from the server's values, and otherwise from what is shown. */
  private run(calls: Call[], objects: Set<ClientObject>, afresh: boolean): void {
    const { replica } = this;
    const present = [...objects].filter(({ alive }) => alive);
    const shown = present.map(({ expected }) => expected);
    const restoreWrites = present.map(keepWrites);
    for (const object of afresh ? present : []) {
      object.expected = null;
      for (const field of object.schema.fields) if (!object.isLocal(field.index)) replica.show(object, field, true);
    }
    replica.retrySetters();
    for (const call of calls) this.runOne(call);
    for (const restore of restoreWrites) restore();
    const results = present.map((object) => {
      object.expected = null;
      return object.schema.fields.map((field) => this.readResult(object, field));
    });
    present.forEach((object, i) => {
      for (const field of object.schema.fields)
        if (!object.isLocal(field.index)) this.keep(object, field, results[i][field.index], shown[i]?.[field.index]);
    });
    replica.retrySetters();
  }

  private runOne(call: Call): void {
    const { replica } = this;
    const { procedure, values, ids } = call;
    const object = replica.objects.get(ids[0]);
    for (const each of this.objectsOf(call)) this.affected.add(each);
    if (!object?.alive || !(object.isOwner || procedure.callers === "everyone")) return;
    const applier = new Applier((ref) => replica.resolve(ref));
    const instance = object.instance as unknown as Record<string, (...values: unknown[]) => unknown>;
    // A refusal here is only a guess at the server's.
    const fail = (cause: unknown): void => {
      if (cause instanceof Refusal) return;
      const what = `${procedure.label}, which has predict and so runs on its caller too, with no peer and no world,`;
      replica.reportOnce(procedure, "predict", () => callbackFailed(what, cause));
    };
    try {
      const result = optimistically(() =>
        instance[procedure.name](...values.map((value) => applier.copy(unlinked(value)))),
      );
      if (result instanceof Promise) result.catch(fail);
    } catch (cause) {
      fail(cause);
    }
  }

  /** What the calls have made of a field, unless that is the server's value. */
  private readResult(object: ClientObject, field: Field): { value: Snapshot } | undefined {
    if (object.isLocal(field.index) || field.getterOnly || this.replica.holds(object, field)) return undefined;
    try {
      const value = this.capture.run(field.codec, (object.instance as unknown as Members)[field.name]);
      // A call may have put one instance in two places, where the server's two can part.
      markRepeats(value);
      return { value };
    } catch {
      return undefined;
    }
  }

  /** Makes a result what the field should hold, in the instances that the game was `shown` before. */
  private keep(object: ClientObject, field: Field, result?: { value: Snapshot }, shown?: { value: Snapshot }): void {
    const { replica } = this;
    const actual = replica.snapshotOf(object, field);
    if (!result && !shown) {
      replica.show(object, field, true);
      return;
    }
    const wanted = result ? result.value : actual;
    const value = shown ? inherit(shown.value, wanted) : wanted;
    object.expected ??= [];
    object.expected[field.index] = { value };
    replica.show(object, field, true);
    if (result) return;
    if (equal(actual, value)) relink(actual, value);
    object.expected[field.index] = undefined;
    if (!object.expected.some(Boolean)) object.expected = null;
    replica.show(object, field, true);
  }
}
