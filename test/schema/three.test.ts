import { decorate, Synchronisable, sync, t, toClient } from "synchronisable";
import { Color, Object3D, Quaternion, Vector3 } from "three";
import { expect, test } from "vitest";
import { boxed } from "../support/box.js";
import { failure, play } from "../support/game.js";

class Crate extends Synchronisable.mixin(Object3D) {}
decorate(Crate, { position: sync(toClient), quaternion: sync(toClient, t.quaternion()), visible: sync(toClient) });

test("an Object3D's read-only position and quaternion are updated in place, and its rotation follows", async () => {
  const { world, join, settle } = play({ classes: { Crate } });
  const crate = world.spawn(new Crate());
  const early = (await join()).see(crate);
  const { position, quaternion } = early;
  crate.translateX(0.1).rotateY(0.5).visible = false;
  await settle();
  for (const copy of [early, (await join()).see(crate)]) {
    expect([copy instanceof Object3D, copy.position, copy.visible]).toEqual([true, new Vector3(0.1, 0, 0), false]);
    expect(copy.rotation.y).toBeCloseTo(0.5, 3);
  }
  expect([early.position === position, early.quaternion === quaternion]).toEqual([true, true]);
});

test("vectors in a list are made by their type, and keep their instances as it shifts", async () => {
  const vector = t.struct({ x: t.number(), y: t.number(), z: t.number() }, () => new Vector3());
  const { copy, cost } = await boxed(t.array(vector), () => [new Vector3(1, 0, 0)]);
  const [held] = copy.value;
  await cost((list) => [list[0].setY(2), list.unshift(new Vector3(0, 3, 4))]);
  expect([copy.value[0].length(), copy.value[1] === held, held.y]).toEqual([5, true, 2]);
});

test("a Color needs no type, and a Quaternion, with its private members, asks for one", async () => {
  const { copy, cost } = await boxed(undefined, () => new Color());
  await cost((color) => color.setHex(0x336699));
  expect(copy.value.getHex()).toBe(0x336699);
  await expect(boxed(undefined, () => new Quaternion())).rejects.toEqual(failure("needs-type", "Box.value"));
});
