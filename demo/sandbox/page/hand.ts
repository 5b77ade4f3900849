import type { Client, SyncError } from "synchronisable";
import { MathUtils, Plane, Vector3 } from "three";
import { notify } from "../../common/dom.js";
import { Mat, type Toy } from "../game.js";
import { gap, MAT_RADIUS, matSpot, REACH } from "../layout.js";
import { canvas, type Model, rayAt } from "./stage.js";

const LIFT = 0.6;
/** A pointer that moves fewer pixels than this is clicking, not dragging. */
const SLACK = 4;
const table = new Plane(new Vector3(0, 1, 0));

/** Lets the pointer pick up, drag, drop and remove toys. */
export function followHand(client: Client, toys: Map<Toy, Model>): void {
  let grip: { toy: Toy; from: PointerEvent; dragged: boolean } | undefined;

  function toyAt(event: MouseEvent): Toy | undefined {
    const [hit] = rayAt(event).intersectObjects([...toys.values()]);
    const toy = [...toys.keys()].find((each) => toys.get(each) === hit?.object);
    return toy && client.has(toy) && (toy.isOwner || toy.ownerID === null) ? toy : undefined;
  }

  /** Also for a toy that looks like ours, as the server may be about to hear that we dropped it. */
  function claim(toy: Toy): void {
    client.claim(toy).catch(({ code }: SyncError) => code === "refused" && notify("Somebody was quicker"));
  }

  canvas.onpointerdown = (event: PointerEvent): void => {
    const toy = toyAt(event);
    if (!toy || grip || event.button !== 0) return;
    grip = { toy, from: event, dragged: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event: PointerEvent): void => {
    canvas.style.cursor = grip ? "grabbing" : toyAt(event) ? "grab" : "";
    if (grip?.from.pointerId !== event.pointerId || !client.has(grip.toy)) return;
    if (!grip.dragged) {
      if (Math.hypot(event.x - grip.from.x, event.y - grip.from.y) < SLACK) return;
      grip.dragged = true;
      claim(grip.toy);
    }
    const point = rayAt(event).ray.intersectPlane(table, new Vector3());
    if (!point || !grip.toy.isOwner) return;
    const { x, z } = point;
    grip.toy.position = { x: MathUtils.clamp(x, -REACH, REACH), y: LIFT, z: MathUtils.clamp(z, -REACH, REACH) };
  };
  canvas.onlostpointercapture = ({ pointerId }: PointerEvent): void => {
    if (grip?.from.pointerId !== pointerId) return;
    const { toy, dragged } = grip;
    grip = undefined;
    if (!dragged || !client.has(toy) || !toy.isOwner) return;
    toy.position.y = 0;
    // The call arrives after the writes before it, so the toy is handed over where it was dropped.
    toy.drop([...client.all(Mat)].find(({ seat }) => gap(matSpot(seat), toy.position) < MAT_RADIUS) ?? null);
  };
  canvas.ondblclick = (event: MouseEvent): void => {
    const toy = toyAt(event);
    if (!toy) return;
    claim(toy);
    toy.discard();
  };
}
