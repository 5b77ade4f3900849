import type { Members } from "../codec/apply.js";
import { Capture, type Codec, codecsIn, located } from "../codec/codec.js";
import { Composite, type Snapshot, unlinked } from "../codec/snapshot.js";
import { StructCodec } from "../codec/types/struct.js";
import { checkKeys, checkOption } from "../errors.js";

/** They are kept as the bits of one number. */
const MOST_PRESSES = 30;

const isPress = (codec: Codec): boolean => codec.description.kind === "press";

/** What both sides make of a predicted set's input where none was given, or where it is another player's. */
export class InputRules {
  /** The input before anyone has given one. */
  readonly initial: Snapshot;
  private readonly names: string[];
  private readonly parts: Codec[];
  /** The places of the presses among `parts`, and of the secrets. */
  private readonly presses: number[];
  private readonly secrets: number[];
  /** By place: the idle value, where there is one. */
  private readonly idle = new Map<number, Snapshot>();

  constructor(
    label: string,
    readonly codec: Codec,
    { idle, secret = [] }: { idle?: unknown; secret?: readonly string[] },
  ) {
    const isStruct = codec instanceof StructCodec;
    this.names = isStruct ? codec.names : [];
    this.parts = isStruct ? codec.parts : [codec];
    this.presses = this.parts.flatMap((part, place) => (isPress(part) ? [place] : []));
    checkOption(
      this.parts.every((part) => isPress(part) || !codecsIn(part).some(isPress)) && this.presses.length <= MOST_PRESSES,
      `The input of ${label} may be a t.press(), or have up to ${MOST_PRESSES} as its own members, but none deeper`,
    );
    checkOption(
      Array.isArray(secret) && secret.every((name) => this.names.includes(name)),
      `The secret of ${label} is a list of its input's members: ${this.names.join(", ")}`,
    );
    this.secrets = secret.map((name) => this.names.indexOf(name));
    if (isStruct && idle !== undefined) checkKeys(`The idle input of ${label}`, idle as object, this.names);
    const capture = new Capture({ refTo: () => undefined, hides: () => false });
    this.parts.forEach((part, place) => {
      const value = isStruct ? (idle as Members | undefined)?.[this.names[place]] : idle;
      try {
        if (idle === undefined || isPress(part)) this.idle.set(place, part.zero());
        else if (value !== undefined) this.idle.set(place, unlinked(capture.run(part, value)));
      } catch (problem) {
        throw located(problem, `The idle input of ${label}`);
      }
    });
    this.initial = this.idleAfter(this.join(this.parts.map((part) => part.zero())));
  }

  /** The presses of an input, as bits. */
  pressesOf(input: Snapshot): number {
    const values = this.split(input);
    return this.presses.reduce((bits, place, bit) => (values[place] ? bits | (1 << bit) : bits), 0);
  }

  withPresses(input: Snapshot, bits: number): Snapshot {
    if (this.pressesOf(input) === bits) return input;
    const values = [...this.split(input)];
    this.presses.forEach((place, bit) => {
      values[place] = (bits & (1 << bit)) !== 0;
    });
    return this.join(values);
  }

  idleAfter(last: Snapshot): Snapshot {
    return this.join(this.split(last).map((value, place) => (this.idle.has(place) ? this.idle.get(place) : value)));
  }

  /** What other players are told of an input. */
  shown(input: Snapshot): Snapshot {
    const initial = this.split(this.initial);
    const isKept = (place: number): boolean => this.secrets.includes(place) || this.presses.includes(place);
    return this.join(this.split(input).map((value, place) => (isKept(place) ? initial[place] : value)));
  }

  get hasSecrets(): boolean {
    return this.secrets.length > 0;
  }

  private split(input: Snapshot): Snapshot[] {
    return this.codec instanceof StructCodec ? (input as Composite).items : [input];
  }

  private join(values: Snapshot[]): Snapshot {
    return this.codec instanceof StructCodec ? new Composite(this.codec, values) : values[0];
  }
}
