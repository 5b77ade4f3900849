import { Decoder, Encoder, schema, t } from "@colyseus/schema";
import { respond } from "../harness/child.js";
import { type Game, type Item, type Kind, measure, type Trial } from "./measure.js";

const ItemSchema = schema({ x: t.float32(), y: t.float32(), hp: t.uint8() });

/** Colyseus has no type for bytes, so its tile map is an array of `uint8`. */
const STATES = {
  structs: () => schema({ collection: t.map(ItemSchema) }),
  queue: () => schema({ collection: t.array("uint16") }),
  tiles: () => schema({ collection: t.array("uint8") }),
  numbers: () => schema({ collection: t.array("uint16") }),
  fractions: () => schema({ collection: t.array("float64") }),
  points: () => schema({ collection: t.array(ItemSchema) }),
  set: () => schema({ collection: t.set("uint16") }),
  scores: () => schema({ collection: t.map("float32") }),
  large: () => schema({ collection: t.map("float32") }),
};

function colyseus(kind: Kind, contents: unknown): Game {
  Encoder.BUFFER_SIZE = (kind === "large" ? 4096 : 256) * 1024;
  const State = STATES[kind]();
  const state = new State();
  const encoder = new Encoder(state);
  const collection: unknown = state.collection;
  (contents as Map<string, number | Item>).forEach((value, key) => {
    const item = typeof value === "number" ? value : Object.assign(new ItemSchema(), value);
    if (contents instanceof Map) (collection as Map<string, unknown>).set(key, item);
    else if (contents instanceof Set) (collection as Set<unknown>).add(item);
    else (collection as unknown[]).push(item);
  });
  const decoder = new Decoder(new State());
  decoder.decode(encoder.encodeAll());
  encoder.discardChanges();
  let patch: Uint8Array | undefined;
  return {
    collection,
    replica: () => decoder.state.collection,
    runServer(): void {
      patch = encoder.hasChanges ? encoder.encode() : undefined;
      encoder.discardChanges();
    },
    runClient(): number {
      if (patch) decoder.decode(patch);
      return patch?.length ?? 0;
    },
  };
}

await respond((trial: Trial, longer) => measure(colyseus, trial, longer));
