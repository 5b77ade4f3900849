import { Decoder, Encoder, StateView } from "@colyseus/schema";
import { respond } from "../harness/child.js";
import type { Meter } from "../harness/meter.js";
import type { Scene } from "../scene/scene.js";
import { State, ViewedState, type Viewer } from "./colyseus-state.js";
import { measure, type Trial, type ViewServer } from "./measure.js";
import { REPLICAS } from "./view.js";

/** Encodes as a room's serializer does, less its header, into a buffer that never has to grow. */
async function colyseus(scene: Scene, count: number, meter: Meter): Promise<ViewServer> {
  Encoder.BUFFER_SIZE = 16 * 1024 * 1024;
  const viewed = new ViewedState(scene);
  const encoder = new Encoder(viewed.state);
  const viewers = Array.from({ length: count }, (_, mover): Viewer => ({ mover, view: new StateView(), seen: [] }));
  const decoders = Array.from({ length: REPLICAS }, () => new Decoder(new State()));
  encoder.discardChanges();

  let patches: Uint8Array[] = [];
  const encode = (): void => {
    viewed.updateViews(viewers);
    const cursor = { offset: 0 };
    encoder.encode(cursor);
    const sharedOffset = cursor.offset;
    patches = viewers.map(({ view }) => encoder.encodeView(view, sharedOffset, cursor));
    encoder.discardChanges();
  };
  const tick = (): void => {
    meter.charge("server", encode);
    for (const patch of patches) meter.countSent(patch);
    for (const [viewer, decoder] of decoders.entries()) decoder.decode(patches[viewer]);
  };
  tick();
  return { objects: viewed.objects, tick, replica: (viewer) => decoders[viewer].state.units };
}

await respond((trial: Trial, longer) => measure(colyseus, trial, longer));
