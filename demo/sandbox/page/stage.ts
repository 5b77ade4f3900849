// The three.js scene. Nothing here knows about the network.
import * as three from "three";
import type { Shape } from "../game.js";
import { MAT_RADIUS, matSpot, REACH } from "../layout.js";

export type Model = three.Mesh<three.BufferGeometry, three.MeshLambertMaterial>;

const GEOMETRIES: Record<Shape, three.BufferGeometry> = {
  cube: new three.BoxGeometry(0.9, 0.9, 0.9).rotateY(0.5).translate(0, 0.45, 0),
  ball: new three.SphereGeometry(0.55).translate(0, 0.55, 0),
  cone: new three.ConeGeometry(0.55, 1.2).translate(0, 0.6, 0),
  ring: new three.TorusGeometry(0.42, 0.19).rotateY(-0.4).translate(0, 0.61, 0),
};
const DISC = new three.CylinderGeometry(MAT_RADIUS, MAT_RADIUS, 0.04, 48);

export const canvas = document.querySelector("canvas") as HTMLCanvasElement;
export const scene = new three.Scene();
const camera = new three.PerspectiveCamera();
const renderer = new three.WebGLRenderer({ canvas, antialias: true, alpha: true });
let stale = true;

function model(geometry: three.BufferGeometry, color: three.ColorRepresentation): Model {
  const mesh = new three.Mesh(geometry, new three.MeshLambertMaterial({ color }));
  mesh.castShadow = mesh.receiveShadow = true;
  scene.add(mesh);
  stale = true;
  return mesh;
}

export const addToy = (shape: Shape): Model => model(GEOMETRIES[shape], "white");

export function addMat(seat: number, color: string): Model {
  const mesh = model(DISC, new three.Color(color).lerp(new three.Color("white"), 0.35));
  mesh.position.copy({ ...matSpot(seat), y: 0 });
  return mesh;
}

export function remove(mesh: Model): void {
  mesh.removeFromParent().material.dispose();
  stale = true;
}

export function paint(mesh: Model, color: string): void {
  const next = new three.Color(color);
  stale ||= !mesh.material.color.equals(next);
  mesh.material.color.copy(next);
}

export function move(mesh: Model, to: three.Vector3Like): void {
  stale ||= !mesh.position.equals(to);
  mesh.position.copy(to);
}

/** Draws only after a change, so a table at rest costs next to nothing. */
export function draw(): void {
  if (stale) renderer.render(scene, camera);
  stale = false;
}

export function rayAt(event: MouseEvent): three.Raycaster {
  const caster = new three.Raycaster();
  caster.setFromCamera(new three.Vector2((2 * event.x) / innerWidth - 1, 1 - (2 * event.y) / innerHeight), camera);
  return caster;
}

function resize(): void {
  // The style sheet sizes the canvas: one that was briefly too wide would make a phone widen the page.
  renderer.setDrawingBufferSize(innerWidth, innerHeight, Math.min(devicePixelRatio, 2));
  camera.aspect = innerWidth / innerHeight;
  camera.zoom = Math.min(1.55, 1.05 * camera.aspect);
  camera.updateProjectionMatrix();
  stale = true;
}

const sun = new three.DirectionalLight("white", 1.7);
sun.position.set(-5, 12, 6);
sun.castShadow = renderer.shadowMap.enabled = true;
sun.shadow.normalBias = 0.05;
sun.shadow.mapSize.set(1024, 1024);
Object.assign(sun.shadow.camera, { left: -10, right: 10, top: 10, bottom: -10 });
scene.add(sun, new three.HemisphereLight("white", "#8d7f9c", 1.7));
model(new three.BoxGeometry(2 * REACH + 1.5, 0.5, 2 * REACH + 1.5), "#f3e7d3").position.y = -0.25;
camera.position.set(0, 15, 17);
camera.lookAt(0, -1, 0);
addEventListener("resize", resize);
resize();
