import type { Seat } from "./game.js";
import type { FieldPlan, Thing } from "./schema.js";

const all = () => true;

/** A collection rebuilt from `watchItems` alone. Only one that follows moves knows where an array's items are. */
export class Mirror {
  private readonly entries: { key: unknown; item: unknown; text: string }[] = [];
  private fault: string | undefined;

  constructor(
    private readonly seat: Seat,
    readonly copy: Thing,
    private readonly field: FieldPlan,
    private readonly moves: boolean,
  ) {
    const move = (item, to, from) => this.entries.push({ ...this.take(item, from, "move"), key: to });
    seat.player.client.watchItems(copy, field.name, {
      ...(moves && { move }),
      add: (item, key) => this.entries.push(this.entry(item, key)),
      remove: (item, key) => this.take(item, key, "remove"),
      change: (item, key, before) => {
        this.take(Object(item) === item ? item : before, key, "change");
        this.entries.push(this.entry(item, key));
      },
    });
  }

  difference(): string | undefined {
    const { copy, field } = this;
    const collection = copy.destroyed ? [] : (copy[field.name] ?? []);
    const actual = (field.kind.collection === "record" ? Object.entries(collection) : [...collection.entries()]).map(
      ([key, item]) => this.entry(item, key),
    );
    // What a client assigns without the right to is put back unannounced, so only the count can be known.
    const tampered = this.seat.tampered.has(field.name) || this.seat.predicted.has(field.name);
    const [told, held] = [this.entries, actual].map((entries) =>
      entries
        // A reference that reads null leaves a gap, which is not announced.
        .filter(({ item }) => item !== null || !!field.kind.key)
        .map(({ text, key }) => (tampered ? "item" : this.placed ? `${key}: ${text}` : text))
        .sort()
        .join(" "),
    );
    const fault = this.fault ?? (told === held ? undefined : `told of (${told}), but it holds (${held})`);
    return fault && `watchItems of #${copy.objectID}.${field.name} ${fault}`;
  }

  private get placed() {
    const { collection } = this.field.kind;
    return collection === "typed" || collection === "record" || (collection === "array" && this.moves);
  }

  private entry(item, key) {
    return { key, item, text: this.field.kind.item.text(item, all) };
  }

  private take(item, key, event: string) {
    const byKey = !!this.field.kind.key;
    const at = this.entries.findIndex(
      (entry) => (byKey || Object.is(entry.item, item)) && (!(byKey || this.placed) || Object.is(entry.key, key)),
    );
    if (at < 0) this.fault ??= `called ${event} for an item that was not added`;
    return at < 0 ? this.entry(item, key) : this.entries.splice(at, 1)[0];
  }
}
