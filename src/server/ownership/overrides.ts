import { BitWriter } from "../../codec/bit-writer.js";
import { writeChange } from "../../codec/patch.js";
import { Composite, itemsIn, type Snapshot, unlinked } from "../../codec/snapshot.js";
import type { Field } from "../../schema/field.js";
import type { Peer } from "../peer.js";
import type { Capturer } from "../state/capture.js";
import type { ServerObject } from "../state/server-object.js";
import type { RecentEdits } from "./recent-edits.js";

const NOT_COUNTED = { value: undefined, items: 0 };

/** The server's side of one field that an owner may write. */
export class WrittenField {
  /** When the server last changed it. Writes made before their sender had seen that are dropped. */
  overriddenAt = 0;
  /** When it last took or refused a write, and the one peer that already has the outcome, if any. */
  answeredAt = 0;
  knownTo: Peer | null = null;
  /** Counts its writes and overrides. */
  writes = 0;
  /** The `turn` of its latest write's sender. */
  turn = 0;
  /** The first and the latest tick of the present run of dropped writes. */
  droppedFrom = -Infinity;
  droppedUntil = -Infinity;
  /** Made when it is first merged. */
  edits: RecentEdits | null = null;
  private counted: { value: Snapshot; items: number } = NOT_COUNTED;
  /** The changes that lead to one value, by the value that they start from. Most writers have been sent the same. */
  private changes: { to: Snapshot; from: Map<Snapshot, BitWriter> } | null = null;

  constructor(
    readonly field: Field,
    /** Its value after the last write or override. Any other value in the field is the server's doing. */
    public value: Snapshot,
  ) {}

  /** The entries and members in its value. */
  get items(): number {
    if (this.counted.value !== this.value) this.counted = { value: this.value, items: itemsIn(this.value) };
    return this.counted.items;
  }

  /** Writes the change to its value from one that a peer has been sent. */
  writeChangeFrom(writer: BitWriter, before: Snapshot): void {
    const { field, value } = this;
    if (!(before instanceof Composite)) {
      field.codec.write(writer, value);
      return;
    }
    if (!this.changes || !Object.is(this.changes.to, value)) this.changes = { to: value, from: new Map() };
    let change = this.changes.from.get(before);
    if (!change) {
      change = new BitWriter(4);
      writeChange(change, field.codec, before, value);
      change.settle();
      this.changes.from.set(before, change);
    }
    writer.copy(change, 0, change.length);
  }
}

/** Tells the server's own changes from an owner's writes. It lasts as long as the object's owner, mode and audience do. */
export class Overrides {
  /** By field index. */
  readonly fields: (WrittenField | undefined)[] = [];

  constructor(
    private readonly object: ServerObject,
    private readonly capturer: Capturer,
  ) {
    for (const field of object.schema.writable) {
      this.fields[field.index] = new WrittenField(field, unlinked(object.table.gather(object.row, field) as Snapshot));
    }
  }

  noticeChanges(): void {
    for (const field of this.object.schema.writable) this.noticeChange(this.fields[field.index] as WrittenField);
  }

  /** Takes the values as they are, without counting them as the server's changes. */
  acceptPresent(): void {
    for (const written of this.fields) if (written) written.value = this.read(written);
  }

  noticeChange(written: WrittenField): void {
    const value = this.read(written);
    if (Object.is(value, written.value)) return;
    written.value = value;
    this.override(written);
  }

  override(written: WrittenField): void {
    written.writes++;
    written.overriddenAt = this.capturer.log.stamp;
    this.capturer.log.touch(this.object);
  }

  answer(written: WrittenField, knownTo: Peer | null): void {
    written.answeredAt = this.capturer.log.stamp;
    written.knownTo = knownTo;
  }

  read({ field, value }: WrittenField): Snapshot {
    return this.capturer.comparer.field(this.object, field, value);
  }
}
