import { BitWriter } from "../../codec/bit-writer.js";
import { SyncError } from "../../errors.js";
import type { DescriptionAnswer, Login } from "../../protocol/handshake.js";
import { type Description, fingerprint, startOf } from "../../schema/description.js";
import { type Field, isFlat } from "../../schema/field.js";
import type { Registry } from "../../schema/registry.js";
import { outdated, type VersionOptions } from "../../schema/versions.js";
import { encodeJson, Packet } from "../../transport/packet.js";
import type { Handshake } from "./handshake.js";

const MOST_INITIAL_BYTES = 256;
const MOST_REFUSAL_TEXT = 2000;

function initialOf({ codec, initial }: Field): number[] | undefined {
  if (!isFlat(codec)) return undefined;
  const writer = new BitWriter();
  codec.write(writer, initial);
  const bytes = writer.finish();
  return bytes.length > MOST_INITIAL_BYTES ? undefined : [...bytes];
}

/** Decides whether a client's version of the game can play with this one. */
export class Versions {
  readonly fingerprint: string;
  private packet: Uint8Array | undefined;

  constructor(
    private readonly options: VersionOptions,
    private readonly registry: Registry,
    private readonly was: ReadonlyMap<string, string[]>,
  ) {
    this.fingerprint = fingerprint(registry.description);
  }

  /** The description with what another version needs to pair its own with it. */
  describe(): Description {
    const { description, schemas } = this.registry;
    const { version, compatibleWith } = this.options;
    const classes = description.classes.map((described, i) => ({
      ...described,
      was: this.was.get(described.name),
      fields: described.fields.map((each, j) => {
        const field = schemas[i].fields[j];
        const holds = each.type.kind === "any" ? startOf(field.sample) : undefined;
        return { ...each, was: field.was && [field.was].flat(), holds, initial: initialOf(field) };
      }),
    }));
    return { version, compatibleWith, ...description, classes } as Description;
  }

  matches({ schema, version }: Login): boolean {
    return schema === this.fingerprint && version === this.options.version;
  }

  /** Why a login may not enter, if it may not. Call it only after authentication, as it may spell the schema out. */
  async refusalOf(handshake: Handshake, login: Login): Promise<SyncError | undefined> {
    const { version } = this.options;
    const tooOld = outdated(this.options, login);
    if (tooOld) return Object.assign(new SyncError("outdated", tooOld), { version });
    if (version === undefined || (login.version ?? version) === version) {
      if (login.schema === this.fingerprint) return undefined;
      const { description } = this.registry;
      return Object.defineProperties(new SyncError("schema-mismatch", "The schemas differ"), {
        description: { value: description },
        version: { value: version },
      });
    }
    this.packet ??= encodeJson(Packet.description, this.describe());
    const { refusal } = await handshake.ask<DescriptionAnswer>(this.packet);
    if (refusal === undefined) return undefined;
    return new SyncError("schema-mismatch", typeof refusal === "string" ? refusal.slice(0, MOST_REFUSAL_TEXT) : "");
  }
}
