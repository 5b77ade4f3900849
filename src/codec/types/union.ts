import { checkOption, malformed } from "../../errors.js";
import type { Members } from "../apply.js";
import type { BitReader } from "../bit-reader.js";
import { type BitWriter, widthOf } from "../bit-writer.js";
import { type Capture, type Codec, checkCodec, Unfit, wrongType } from "../codec.js";
import { type Composite, isObject, isPlainObject, type Snapshot } from "../snapshot.js";
import type { TypeDescription } from "../type-description.js";
import { resolved } from "./lazy.js";
import type { EnumCodec } from "./scalars.js";
import { StructCodec } from "./struct.js";

type Tag = [name: string, value: Snapshot];

interface Case {
  codec: StructCodec;
  tags: Tag[];
  /** Only where the tags do not tell it from every other case. */
  prototype?: object;
}

/** A struct's members that have only one possible value. */
export function tagsOf({ names, parts }: StructCodec): Tag[] {
  return names.flatMap((name, i): Tag[] => {
    const { values } = parts[i] as EnumCodec;
    return values?.length === 1 ? [[name, values[0]]] : [];
  });
}

function tagsDiffer(a: Case, b: Case): boolean {
  return a.tags.some(([name, value]) => b.tags.some((tag) => tag[0] === name && tag[1] !== value));
}

/** One of several structs: the number of its case, and then that struct. */
export class UnionCodec implements Codec {
  private readonly types: Codec[];
  private readonly width: number;
  private madeCases: Case[] | undefined;

  constructor(types: readonly unknown[]) {
    checkOption(Array.isArray(types) && types.length > 0, "t.union needs a list of at least one t.struct");
    this.types = types.map((type) => checkCodec("Each case of t.union", type));
    this.width = widthOf(types.length - 1) || 1;
  }

  get parts(): Codec[] {
    return this.cases.map(({ codec }) => codec);
  }

  get description(): TypeDescription {
    return { kind: "union", parts: this.types.map((type) => type.description) };
  }

  /** That of the first case which does not lead back here. */
  zero(): Snapshot {
    const { parts } = this;
    for (const part of parts.slice(0, -1)) {
      try {
        return part.zero();
      } catch {
        // The last one's error says what is wrong.
      }
    }
    return parts[parts.length - 1].zero();
  }

  capture(value: unknown, before: Snapshot, capture: Capture): Snapshot {
    if (!isObject(value) || value instanceof Promise) return wrongType(value, "one of its union's structs");
    const chosen = this.caseOf(value);
    if (chosen) return chosen.capture(value, before, capture);
    const tags = new Set(this.cases.flatMap(({ tags }) => tags.map(([name]) => name)));
    const by = [...tags]
      .map((name) => JSON.stringify(name))
      .concat(this.cases.some(({ prototype }) => prototype) ? "class" : []);
    throw new Unfit(
      "wrong-type",
      `holds an instance of ${value.constructor?.name} that is no case of its union by its ${by.join(" or ")}`,
    );
  }

  write(writer: BitWriter, snapshot: Snapshot): void {
    const { type } = snapshot as Composite;
    writer.wide(
      this.cases.findIndex(({ codec }) => codec === type),
      this.width,
    );
    type.write(writer, snapshot);
  }

  read(reader: BitReader): Snapshot {
    return (this.cases[reader.wide(this.width)] ?? malformed("a value is no case of its union")).codec.read(reader);
  }

  /** Made when first needed, as a `t.lazy` or a `make` may name something that is declared further down. */
  private get cases(): Case[] {
    this.madeCases ??= this.makeCases();
    return this.madeCases;
  }

  private makeCases(): Case[] {
    const cases = this.types.map(resolved).map((struct): Case => {
      checkOption(struct instanceof StructCodec, "Each case of t.union must be a t.struct");
      // A codec of its own, so that a snapshot knows its case, and an instance is never reused for another.
      const codec: StructCodec = new StructCodec(struct.types, {
        ...struct.options,
        admits: (value) => this.caseOf(value) === codec,
      });
      return { codec, tags: tagsOf(struct) };
    });
    cases.forEach((one, i) => {
      cases.slice(0, i).forEach((other, j) => {
        if (tagsDiffer(one, other)) return;
        for (const each of [one, other]) each.prototype ??= Object.getPrototypeOf(each.codec.sample ?? {});
        const advice = 'give each a make of its own class, or a member such as kind: t.enum(["sword"])';
        checkOption(
          one.prototype !== other.prototype,
          `Cases ${j + 1} and ${i + 1} of a t.union cannot be told apart: ${advice}`,
        );
      });
    });
    return cases;
  }

  /** The case with the value's tags and, where that matters, its nearest class. */
  private caseOf(value: object): StructCodec | undefined {
    const { cases } = this;
    let prototype = Object.getPrototypeOf(value) ?? Object.prototype;
    do {
      search: for (let i = 0; i < cases.length; i++) {
        const { tags, codec } = cases[i];
        if ((cases[i].prototype ?? prototype) !== prototype) continue;
        for (let j = 0; j < tags.length; j++) if ((value as Members)[tags[j][0]] !== tags[j][1]) continue search;
        return codec;
      }
      prototype = Object.getPrototypeOf(prototype);
    } while (prototype && (prototype !== Object.prototype || isPlainObject(value)));
    return undefined;
  }
}
