import { type CompositeCodec, wrongType } from "../codec.js";
import { Composite } from "../snapshot.js";
import { checkFinite, number } from "./numbers.js";

/** Its one item is its time. */
export const date: CompositeCodec = {
  description: { kind: "date" },
  noun: "a date",
  zero: () => new Composite(date, [0]),
  capture(value, before, capture) {
    if (!(value instanceof Date)) return wrongType(value, "a date");
    const time = checkFinite(value.getTime(), capture.limits);
    const old = before instanceof Composite && before.type === date ? before : undefined;
    if (old?.live !== value) capture.checkClass(value, Date);
    return capture.link(old && Object.is(old.items[0], time) ? old : new Composite(date, [time]), old, value);
  },
  write: (writer, snapshot) => number.write(writer, (snapshot as Composite).items[0]),
  read: (reader) => new Composite(date, [number.read(reader)]),
  fits: (value) => value instanceof Date,
  make: () => new Date(0),
  fill(snapshot, live, applier) {
    applier.changed ||= !date.matches(snapshot, live, applier);
    (live as Date).setTime(snapshot.items[0] as number);
  },
  matches: ({ items }, value) => Object.is((value as Date).getTime(), items[0]),
};
