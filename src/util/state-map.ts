/** A feature's own state for each session, peer or object. It is made at first use, and goes with its key. */
export class StateMap<Key extends object, State> extends WeakMap<Key, State> {
  constructor(private readonly make: (key: Key) => State) {
    super();
  }

  of(key: Key): State {
    let state = this.get(key);
    if (state === undefined) {
      state = this.make(key);
      this.set(key, state);
    }
    return state;
  }
}
