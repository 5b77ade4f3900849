import { Applier, isFrozen, type Members } from "../codec/apply.js";
import { Capture } from "../codec/codec.js";
import { isShared, owners } from "../codec/holders.js";
import { Composite, isObject, type Snapshot, targetOf, unlinked } from "../codec/snapshot.js";
import { StructCodec } from "../codec/types/struct.js";
import { type Binding, LOCAL_REFERENCES } from "../schema/binding.js";
import { toServer } from "../schema/direction.js";
import type { Field } from "../schema/field.js";
import { applyField, holderOf } from "../schema/own-values.js";
import type { Schema } from "../schema/schema.js";
import { access, generate } from "../util/generate.js";
import { StateMap } from "../util/state-map.js";

/** A number that was rounded for a step, and where it is. */
interface Fraction {
  parent: object;
  key: unknown;
  exact: unknown;
  rounded: unknown;
}

const capture = new Capture(LOCAL_REFERENCES);
const applier = Object.assign(new Applier(targetOf), { thorough: true });

function get(parent: object, key: unknown): unknown {
  return parent instanceof Map ? parent.get(key) : (parent as Members)[key as string];
}

function findFractions(snapshot: Snapshot, parent: object, key: unknown, found: Fraction[]): Fraction[] {
  const exact = get(parent, key);
  if (!isObject(snapshot)) {
    if (!Object.is(exact, snapshot)) found.push({ parent, key, exact, rounded: snapshot });
  } else if (snapshot instanceof Composite && isObject(exact) && !(exact instanceof Set || exact instanceof Date)) {
    const keys = snapshot.type instanceof StructCodec ? snapshot.type.names : snapshot.keys;
    snapshot.items.forEach((item, i) => {
      findFractions(item, exact, keys ? keys[i] : i, found);
    });
  }
  return found;
}

/** Rounds a field to its type, and returns its snapshot. Nothing that is not the field's own is edited. */
function round(binding: Binding, field: Field, before?: Snapshot, fractions?: Fraction[]): Snapshot {
  const value = get(binding.instance, field.name);
  // What a client's step has put out of a field is still the field's own, as the next replay brings it back.
  const forgets = binding.calls === toServer && before instanceof Composite && before.live !== value;
  const snapshot = capture.run(
    field.codec,
    value,
    forgets ? undefined : before,
    field,
    isObject(value) ? holderOf(binding, field) : undefined,
  );
  if (applier.matches(snapshot, value)) return snapshot;
  if (fractions) findFractions(snapshot, binding.instance, field.name, fractions);
  applyField(binding, field, snapshot, applier);
  return snapshot;
}

/** Rounds a field to its type, and returns its snapshot. Throws `Unfit` for a value that does not fit. */
export function roundOrThrow(binding: Binding, field: Field, before?: Snapshot): Snapshot {
  if (field.holdsComposites || field.holdsRefs) return round(binding, field, before);
  const instance = binding.instance as unknown as Members;
  const value = instance[field.name];
  const rounded = field.codec.capture(value, undefined, capture);
  if (!Object.is(rounded, value)) instance[field.name] = rounded;
  return rounded;
}

/** Rounds all of an instance's fields and returns their values, or nothing if one does not fit. */
export type RoundScalars = (instance: object) => Snapshot[] | undefined;

/** For a class that has only scalars in plain properties, where generated code is allowed. A replay does this for each member at each tick. */
export const scalarRounders = /* @__PURE__ */ new StateMap<Schema, RoundScalars | undefined>(({ fields }) => {
  const codecs = fields.map(({ codec }) => codec);
  const steps = fields.map(({ name }, i) => {
    const place = access([name]);
    return `const v${i} = codecs[${i}].capture(${place}, undefined, capture); if (!Object.is(v${i}, ${place})) ${place} = v${i};`;
  });
  const body = `return (object) => { try { ${steps.join("")} return [${fields.map((_, i) => `v${i}`)}]; } catch {} };`;
  return generate<(codecs: unknown[], capture: Capture) => RoundScalars>("codecs, capture", body)?.(codecs, capture);
});

/** Rounds a field. A value that does not fit is left to be reported when it is sent, and gives `undefined`. */
function roundField(binding: Binding, field: Field): Snapshot {
  try {
    return roundOrThrow(binding, field);
  } catch {
    return undefined;
  }
}

/** For an object that a step has spawned: its owner goes on from these values, so they must be ones that it can have. */
export function roundSpawned(binding: Binding): void {
  for (const field of binding.schema.fields) if (!field.getterOnly) roundField(binding, field);
}

function quietly(run: () => unknown): void {
  try {
    run();
  } catch {
    // A value that does not fit is reported when it is sent.
  }
}

/** Most fields are, and the last step has left them rounded, so they need nothing to be remembered. */
function isPlainNumber({ rounds, holdsComposites, hasSetter, getterOnly }: Field): boolean {
  return rounds && !holdsComposites && !hasSetter && !getterOnly;
}

/** Rounds the fields of some objects around a step. */
export function withRounding(bindings: readonly Binding[], step: () => void): void {
  const finishes: (() => void)[] = [];
  for (const binding of bindings) {
    const instance = binding.instance as unknown as Members;
    for (const field of binding.schema.fields) {
      if (!field.rounds || field.getterOnly) continue;
      if (!isPlainNumber(field)) {
        quietly(() => finishes.push(roundForStep(binding, field)));
        continue;
      }
      const exact = instance[field.name];
      const rounded = roundField(binding, field);
      if (!Object.is(exact, rounded) && rounded !== undefined)
        finishes.push(() => Object.is(roundField(binding, field), rounded) && Reflect.set(instance, field.name, exact));
    }
  }
  step();
  for (const binding of bindings)
    for (const field of binding.schema.fields) if (isPlainNumber(field)) roundField(binding, field);
  for (const finish of finishes) quietly(finish);
}

/**
 * Rounds a field for one step, as the owner replays from rounded values and the server has to step from the same ones.
 * The function that it returns rounds what the step has changed, and gives all else its exact value back.
 */
function roundForStep(binding: Binding, field: Field): () => void {
  const { instance } = binding;
  const fractions: Fraction[] = [];
  const original = get(instance, field.name);
  const before = round(binding, field, undefined, fractions);
  const copy = get(instance, field.name);
  return () => {
    const after = round(binding, field, before);
    if (isObject(original) && copy !== original && get(instance, field.name) === copy) {
      // The step was given a rounded copy. If it has edited that, it would have edited the original.
      if (after === before || !(isShared(original) || isFrozen(original))) Reflect.set(instance, field.name, original);
      if (after !== before && get(instance, field.name) === original) {
        owners.set(original, holderOf(binding, field));
        applyField(binding, field, unlinked(after), applier);
      }
    }
    for (const { parent, key, exact, rounded } of fractions) {
      if (!Object.is(get(parent, key), rounded)) continue;
      if (parent instanceof Map) parent.set(key, exact);
      else Reflect.set(parent, key as string, exact);
    }
  };
}
