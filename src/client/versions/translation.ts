import { located } from "../../codec/codec.js";
import { SyncError } from "../../errors.js";
import type { SpawnRequest } from "../../protocol/spawn.js";
import type { WriteLimits } from "../../protocol/write.js";
import type { Description } from "../../schema/description.js";
import type { Procedure } from "../../schema/procedures.js";
import type { Schema } from "../../schema/schema.js";
import { SAME, toWire } from "./conversion.js";
import { DescribedGame, type Game } from "./described-game.js";
import { type ClassPair, Pairing, type ProcedurePair } from "./pairing.js";

/** How a server of another version lays the game out, paired with this client's own classes and messages. */
export class Translation {
  readonly wire: DescribedGame;
  readonly conflicts: string[];
  /** Each pair is listed under both of its sides. */
  readonly classes = new Map<Schema, ClassPair>();
  readonly procedures = new Map<Procedure, ProcedurePair>();

  constructor(description: Description, own: Game) {
    // Only a field's own type will do: it may have a `make`, by which the snapshots of the wire are then applied.
    const types = new Map(
      new Pairing(new DescribedGame(description), own).classes.flatMap(({ fields }) =>
        fields.map((pair) => [pair.wire.label, pair.own.codec]),
      ),
    );
    this.wire = new DescribedGame(description, (label, text) => {
      const codec = types.get(label);
      return JSON.stringify(codec?.description) === text ? codec : undefined;
    });
    const { classes, procedures, conflicts } = new Pairing(this.wire, own);
    this.conflicts = conflicts;
    for (const pair of classes) this.classes.set(pair.wire, pair).set(pair.own, pair);
    for (const pair of procedures) this.procedures.set(pair.wire, pair).set(pair.own, pair);
  }

  /** By index, whether each field of one of this client's classes is missing on the server; `null` if none is. */
  unpairedFields(schema: Schema): boolean[] | null {
    const paired = new Set(this.classes.get(schema)?.fields.map(({ own }) => own));
    return paired.size < schema.fields.length ? schema.fields.map((field) => !paired.has(field)) : null;
  }

  spawnRequest(request: SpawnRequest, limits: WriteLimits): SpawnRequest {
    const pair = this.classes.get(request.schema);
    if (!pair) throw new SyncError("unlisted-class", `The server's version of the game has no ${request.schema.name}`);
    const fields: SpawnRequest["fields"] = request.objectID ? [] : pair.wire.fields.map(() => ({}));
    for (const { wire, own, conversion } of request.objectID ? [] : pair.fields) {
      const given = request.fields[own.index];
      try {
        if (conversion === SAME) fields[wire.index] = given;
        else if ("value" in given)
          fields[wire.index].value = limits.check(
            wire.codec,
            toWire(conversion, given.value, undefined, this.wire.initialOf(wire)),
          );
      } catch (problem) {
        throw located(problem, own.label);
      }
    }
    return { ...request, schema: pair.wire, fields };
  }
}
