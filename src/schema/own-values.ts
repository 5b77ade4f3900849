import type { Applier, Members } from "../codec/apply.js";
import { adoptFresh, Holder } from "../codec/holders.js";
import { Composite, type Snapshot } from "../codec/snapshot.js";
import type { Binding } from "./binding.js";
import { initialised } from "./decorators/declarations.js";
import type { Field } from "./field.js";
import { unboundCapture } from "./sample.js";

export function holderOf(binding: Binding, field: Field): Holder {
  binding.holders ??= [];
  binding.holders[field.index] ??= new Holder(binding.instance, field.name);
  return binding.holders[field.index];
}

/** Gives a field the value of a snapshot. Returns whether that changed anything. */
export function applyField(binding: Binding, field: Field, snapshot: Snapshot, applier: Applier): boolean {
  const holder = snapshot instanceof Composite ? holderOf(binding, field) : undefined;
  return applier.applyField(binding.instance, field.name, snapshot, holder, field.hasSetter);
}

/** Lets the fields of an instance that is being bound edit the values that its constructor made for them. */
export function adoptValues(binding: Binding, fields: readonly Field[], previous?: Binding): void {
  const { instance, schema } = binding;
  if (previous) {
    binding.holders = previous.holders;
    for (const holder of binding.holders ?? []) if (holder) holder.instance = instance;
    return;
  }
  // The sample says nothing of what the constructor of an unlisted subclass does.
  if (instance.constructor !== schema.Class) return;
  for (const field of fields) {
    if (!(field.initial instanceof Composite) || field.getterOnly) continue;
    try {
      const value = (instance as unknown as Members)[field.name];
      const assignedSince = initialised.has(field.sample as object) && !initialised.has(value as object);
      if (assignedSince || value === field.sample) continue;
      adoptFresh(unboundCapture.run(field.codec, value), field.initial, holderOf(binding, field));
    } catch {
      // A value that cannot be read is replaced, and reported where it would be sent.
    }
  }
}

/** Frees an object's values for other fields, once it has gone. */
export function releaseValues({ holders }: Binding): void {
  for (const holder of holders ?? []) if (holder) holder.instance = null;
}
