import { t } from "synchronisable";

/** A class whose setter throws for some values that its type lets through. */
class Level {
  #value = 0;
  get value() {
    return this.#value;
  }
  set value(value) {
    if (value < 0) throw new Error("negative");
    this.#value = value;
  }
}

export const level = t.struct({ value: t.int() }, () => new Level());
