import { connect, Motion } from "synchronisable";
import { MathUtils, Plane, Vector3 } from "three";
import { classes, Mat, REACH, SHAPES, Toy } from "../game.js";
import { addMat, addToy, canvas, draw, MAT_RADIUS, type Model, move, paint, rayAt, remove } from "./stage.js";

const COLORS = ["tomato", "dodgerblue", "orange", "mediumseagreen", "orchid", "turquoise"];
const LIFT = 0.6;

const notice = document.querySelector("output") as HTMLElement;
const say = (text: string): string => (notice.textContent = text);
const complain = (error: Error): string => say(error.message);

const client = await connect("/", { classes }).catch((error: Error) => {
  complain(error);
  throw error;
});
client.on("status", (status) => say(status === "connected" ? "" : `The connection is ${status}`));
const motion = new Motion(client);
const mats = new Map<Mat, Model>();
const toys = new Map<Toy, Model>();

client.each(Mat, (mat) => {
  const mesh = addMat(mat.seat, COLORS[mat.seat]);
  mats.set(mat, mesh);
  if (mat.isOwner) document.body.style.setProperty("--mine", COLORS[mat.seat]);
  return () => {
    mats.delete(mat);
    remove(mesh);
  };
});

motion.each(Toy, (toy) => {
  const mesh = addToy(toy.shape);
  toys.set(toy, mesh);
  const recolor = (): void => {
    const mat = [...mats.keys()].find(({ ownerID }) => ownerID === toy.ownerID);
    if (mat) paint(mesh, COLORS[mat.seat]);
  };
  client.watch(toy, "ownerID", recolor, { immediate: true });
  client.watch(toy, "isOwner", (mine) => say(mine ? `You were given a ${toy.shape}` : `You gave away a ${toy.shape}`));
  return () => {
    toys.delete(toy);
    remove(mesh);
  };
});

for (const shape of SHAPES) {
  const button = Object.assign(document.createElement("button"), { textContent: shape });
  document.querySelector("nav")?.append(button);
  button.onclick = () => {
    // Each new toy goes a little further out along a spiral, so that they do not pile up.
    const count = toys.size % 24;
    const { x, z } = new Vector3().setFromCylindricalCoords(0.9 * Math.sqrt(count), 2.4 * count, 0);
    client.spawn(Object.assign(new Toy(), { shape, position: { x, y: 0, z } })).catch(complain);
  };
}

const table = new Plane(new Vector3(0, 1, 0));
const onTable = (event: MouseEvent): Vector3 => rayAt(event).ray.intersectPlane(table, new Vector3()) ?? new Vector3();
let held: Toy | undefined;

function myToyAt(event: MouseEvent): Toy | undefined {
  const [hit] = rayAt(event).intersectObjects([...toys.values()]);
  return client.owned(Toy).find((toy) => hit && toys.get(toy) === hit.object);
}

canvas.onpointerdown = (event) => {
  held = myToyAt(event);
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  canvas.style.cursor = held ? "grabbing" : myToyAt(event) ? "grab" : "";
  if (!held?.isOwner) return;
  const { x, z } = onTable(event);
  held.position = { x: MathUtils.clamp(x, -REACH, REACH), y: LIFT, z: MathUtils.clamp(z, -REACH, REACH) };
};
canvas.onlostpointercapture = () => {
  if (held?.isOwner) {
    held.position.y = 0;
    // The call arrives after the writes before it, so the toy is handed over where it was dropped.
    for (const [mat, mesh] of mats) {
      if (!mat.isOwner && mesh.position.distanceTo(held.position) < MAT_RADIUS) held.give(mat);
    }
  }
  held = undefined;
};
canvas.ondblclick = (event) => {
  const toy = myToyAt(event);
  if (toy) client.despawn(toy).catch(complain);
};

requestAnimationFrame(function frame() {
  for (const [toy, mesh] of toys) move(mesh, motion.display(toy).position);
  draw();
  requestAnimationFrame(frame);
});
