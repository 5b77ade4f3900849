import { Motion } from "synchronisable";
import { simulate } from "synchronisable/testing";
import { respond } from "../harness/child.js";
import type { Figures } from "../harness/suite.js";
import { Scene, TICK_RATE, type Unit } from "../scene/scene.js";
import { type Mode, type Mover, moverClass } from "./game.js";

const OBJECTS = 100;
const WARM_TICKS = 90;

/** On the virtual clock, so the figures are the same on every machine. */
async function measure(mode: Mode, longer: number): Promise<Figures> {
  const Mover = moverClass(mode);
  const { world, join, tick } = simulate({ classes: { Mover }, tickRate: TICK_RATE, delay: 60, jitter: 30 });
  const scene = new Scene({ objects: OBJECTS, moving: 1 });
  const movers = scene.units.map(({ x, y, angle }) => world.spawn(Object.assign(new Mover(), { x, y, angle })));
  const { client } = await join();
  const motion = new Motion(client);
  // The scene is kept a step ahead, as the clock is when `tick` returns.
  scene.step();
  world.on("tick", () => {
    scene.write(movers as unknown as Unit[]);
    scene.step();
  });
  await tick(WARM_TICKS);

  const ticks = Math.ceil(450 * longer);
  const bytesBefore = client.stats.bytesReceived;
  const errors: number[] = [];
  const paths = movers.map(() => [] as { x: number; y: number }[]);
  for (let i = 0; i < ticks; i++) {
    await tick();
    movers.forEach(({ objectID }, index) => {
      const { x, y } = motion.display(client.get(objectID) as Mover);
      errors.push(Math.hypot(x - scene.units[index].x, y - scene.units[index].y));
      paths[index].push({ x, y });
    });
  }
  const swerves = paths.flatMap((path) =>
    path
      .slice(2)
      .map(({ x, y }, i) => Math.hypot(x - 2 * path[i + 1].x + path[i].x, y - 2 * path[i + 1].y + path[i].y)),
  );
  return {
    error: errors.reduce((sum, error) => sum + error) / errors.length,
    worst: percentile99(errors),
    swerve: percentile99(swerves),
    bytes: (client.stats.bytesReceived - bytesBefore) / ticks / OBJECTS,
  };
}

function percentile99(values: number[]): number {
  return Float64Array.from(values).sort()[Math.floor(values.length * 0.99)];
}

await respond(measure);
