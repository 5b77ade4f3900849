import { setTimeout } from "node:timers/promises";
import { Client, localDial, Motion, World } from "synchronisable";
import { respond } from "../harness/child.js";
import { allocationGauge } from "../harness/heap.js";
import { median } from "../harness/meter.js";
import type { Figures } from "../harness/suite.js";
import { Scene, TICK_RATE, type Unit } from "../scene/scene.js";
import { type Mode, type Mover, moverClass } from "./game.js";

const OBJECTS = 1000;
const OWNED = 50;

/** On the system's clock, as reading it is part of the cost. */
async function measure(mode: Mode, longer: number): Promise<Figures> {
  const Mover = moverClass(mode);
  const world = new World({ classes: { Mover }, tickRate: TICK_RATE });
  const scene = new Scene({ objects: OBJECTS, moving: 1 });
  const movers: Mover[] = [];
  world.on("join", (peer) => {
    for (const [index, { x, y }] of scene.units.entries()) {
      const owner = mode.owner && index < OWNED ? peer : null;
      const mover = world.spawn(Object.assign(new Mover(), { x, y }), { owner });
      movers.push(owner ? new Mover() : mover);
    }
  });
  world.on("tick", () => {
    scene.step();
    if (movers.length > 0) scene.write(movers as unknown as Unit[]);
  });
  world.start();
  const client = new Client({ classes: { Mover }, dial: localDial(world) });
  await client.ready;
  const motion = new Motion(client);
  const copies = [...client.all(Mover)];
  if (mode.owner === "predicts") for (const copy of client.owned(Mover)) motion.control(copy, () => true);

  const drawn = new Float64Array(OBJECTS);
  const draw = (): void => {
    for (let i = 0; i < copies.length; i++) {
      const shown = motion.display(copies[i]);
      drawn[i] = shown.x + shown.y + shown.angle;
    }
  };
  const sample = async (gauge: () => number, frames: number, repeats = 1): Promise<number> => {
    const costs: number[] = [];
    while (costs.length < frames) {
      await setTimeout(2);
      const before = gauge();
      for (let i = 0; i < repeats; i++) draw();
      costs.push(gauge() - before);
    }
    return median(costs);
  };
  const ms = (): number => performance.now();
  await sample(ms, 100, 8);
  const figures = { ms: await sample(ms, 60 * longer), garbage: await sample(allocationGauge(), 60 * longer) };
  client.close();
  world.stop();
  return figures;
}

await respond(measure);
