/** Its constructor returns the object that it is given, so a subclass adds its private fields to that. */
class Existing {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: see above
    return object;
  }
}

export interface Tags<Value> {
  get(object: object): Value | undefined;
  set(object: object, value: Value | undefined): void;
}

/**
 * Does the job of a `WeakMap` with a private field, which nothing else can see. A `WeakMap` of some hundred thousand
 * objects stops the thread for a quarter of a second each time that it grows, and slows every collection of garbage.
 */
export function makeTags<Value>(): Tags<Value> {
  const ofSealed = new WeakMap<object, Value | undefined>();
  class Tagged extends Existing {
    #value: Value | undefined;

    static get(object: object): Value | undefined {
      return #value in object ? object.#value : ofSealed.get(object);
    }

    static set(object: object, value: Value | undefined): void {
      if (#value in object) object.#value = value;
      else if (!Object.isExtensible(object)) ofSealed.set(object, value);
      else if (value !== undefined) new Tagged(object).#value = value;
    }
  }
  return Tagged;
}
