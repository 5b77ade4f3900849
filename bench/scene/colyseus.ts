import { Decoder, Encoder, schema, t } from "@colyseus/schema";
import { respond } from "../harness/child.js";
import type { Meter } from "../harness/meter.js";
import type { Replica, Server } from "./library.js";
import { measure, type Trial } from "./measure.js";
import { POSITION_MAX, type Scene } from "./scene.js";

/**
 * Colyseus at its best: its smallest types, an array (a map would send keys), a buffer that never has to grow or be
 * copied, no callbacks, and neither the handshake nor the message header that a room would add.
 */
function colyseus(scene: Scene, meter: Meter): Server {
  const { doubles, rounded, subclasses = 0 } = scene.options;
  const position = { min: 0, max: POSITION_MAX, bits: 16 } as const;
  const double = () => (rounded ? t.number() : t.float64());
  const Base = schema({
    x: doubles ? double() : t.quantized(position),
    y: doubles ? double() : t.quantized(position),
    angle: doubles ? double() : t.angle({ bits: 8 }),
    hp: t.uint8(),
    team: t.uint8(),
    score: t.uint16(),
    alive: t.boolean(),
    name: t.string(),
  });
  const kinds = subclasses ? Array.from({ length: subclasses }, () => Base.extend({ level: t.uint8() })) : [Base];
  const State = schema({ units: t.array(Base) });

  // Just enough for the whole state, since the buffer counts towards the heap.
  Encoder.BUFFER_SIZE = scene.units.length * (doubles ? 64 : 48);
  const state = new State();
  const encoder = new Encoder(state);
  const objects = scene.units.map((unit, index) => Object.assign(new kinds[index % kinds.length](), unit));
  for (const object of objects) state.units.push(object);
  encoder.discardChanges();

  const decoders = new Set<Decoder>();
  let patch: Uint8Array | undefined;
  const encode = (): void => {
    patch = encoder.hasChanges ? encoder.encode() : undefined;
    encoder.discardChanges();
  };
  const decode = (): void => {
    if (!patch) return;
    for (const decoder of decoders) {
      meter.countSent(patch);
      decoder.decode(patch);
    }
  };

  return {
    objects,
    tick(): void {
      meter.charge("server", encode);
      meter.charge("client", decode);
    },
    async join(): Promise<Replica> {
      let whole: Uint8Array = new Uint8Array();
      let decoder: Decoder | undefined;
      meter.charge("server", () => {
        whole = encoder.encodeAll();
      });
      meter.countSent(whole);
      meter.charge("client", () => {
        decoder = new Decoder(new State());
        decoder.decode(whole);
        decoders.add(decoder);
      });
      const leave = (): void => {
        if (decoder) decoders.delete(decoder);
        decoder = undefined;
      };
      return { objects: () => decoder?.state.units ?? [], leave, abandon: leave };
    },
  };
}

await respond((trial: Trial, longer) => measure(colyseus, trial, longer));
