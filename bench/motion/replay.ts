import RAPIER from "@dimforge/rapier2d-compat";
import { Motion, predicted, predictedSet, type Step, Synchronisable, sync, t, toClient } from "synchronisable";
import { simulate } from "synchronisable/testing";
import { respond } from "../harness/child.js";
import { median } from "../harness/meter.js";
import type { Figures } from "../harness/suite.js";

export interface Trial {
  bodies: number;
  /** Whether the server disturbs a body at every tick, so that each frame is replayed. */
  disturbed: boolean;
}

const smooth = { smooth: "interpolate" } as const;
const RADIUS = 12;

class Body extends Synchronisable {
  @sync(toClient, t.float32(), smooth) x = 0;
  @sync(toClient, t.float32(), smooth) y = 0;
  @sync(toClient, t.float32(), smooth) angle = 0;
  @sync(toClient, t.float32()) vx = 0;
  @sync(toClient, t.float32()) vy = 0;
  @sync(toClient, t.float32()) spin = 0;
}

class Car extends Body {
  @predicted(t.struct({ steer: t.fixed(0.1), throttle: t.fixed(0.1) }))
  drive({ steer, throttle }: { steer: number; throttle: number }, { dt }: Step): void {
    this.spin = 2 * steer;
    this.vx += Math.cos(this.angle) * 20 * throttle * dt;
    this.vy += Math.sin(this.angle) * 20 * throttle * dt;
  }
}

let stepMs = 0;

/** The manual's recipe: a new world at each step, with four walls. */
const match = predictedSet({
  classes: [Body],
  step(members, { dt, side }) {
    const startedAt = performance.now();
    const physics = new RAPIER.World({ x: 0, y: 0 });
    physics.timestep = dt;
    for (const [x, y] of [
      [1, 0],
      [-1, 0],
      [0, 1],
      [0, -1],
    ])
      physics.createCollider(RAPIER.ColliderDesc.cuboid(RADIUS, RADIUS).setTranslation(2 * RADIUS * x, 2 * RADIUS * y));
    const bodies = members.map(({ x, y, angle, vx, vy, spin }) => {
      const description = RAPIER.RigidBodyDesc.dynamic().setTranslation(x, y).setRotation(angle);
      const body = physics.createRigidBody(description.setLinvel(vx, vy).setAngvel(spin));
      physics.createCollider(RAPIER.ColliderDesc.ball(0.8).setRestitution(0.9), body);
      return body;
    });
    physics.step();
    members.forEach((member, i) => {
      ({ x: member.x, y: member.y } = bodies[i].translation());
      ({ x: member.vx, y: member.vy } = bodies[i].linvel());
      member.angle = bodies[i].rotation();
      member.spin = bodies[i].angvel();
    });
    physics.free();
    if (side === "client") stepMs += performance.now() - startedAt;
  },
});

/** Times all that a client does with a frame, from its bytes to its callbacks. */
async function measure({ bodies, disturbed }: Trial, longer: number): Promise<Figures> {
  await RAPIER.init();
  const { world, join, tick } = simulate({ classes: { Body, Car }, predict: match, delay: 45, jitter: 30 });
  const { client, peer } = await join();
  const all = Array.from({ length: bodies }, (_, i) => {
    const place = { x: 2.5 * (i % 8) - 9, y: 2.5 * Math.floor(i / 8) - 9, vx: (i % 5) - 2, vy: (i % 3) - 1 };
    return world.spawn(Object.assign(i < 6 ? new Car() : new Body(), place), { owner: i === 0 ? peer : null });
  });
  for (const bot of all.slice(1, 6)) world.control(bot, () => ({ steer: 0.5, throttle: 1 }));
  if (disturbed) world.on("tick", () => (all[6].spin += 0.01));
  client.on("error", () => {});
  await tick(10);
  const motion = new Motion(client);
  motion.predict(match);
  motion.control(client.owned(Car)[0], () => ({ steer: 1, throttle: 1 }));
  await tick(600);

  const frames: number[] = [];
  const steps: number[] = [];
  const { connection } = client as unknown as { connection: { packet(...values: unknown[]): void } };
  const packet = connection.packet.bind(connection);
  connection.packet = (...values) => {
    const [before, startedAt] = [motion.stats.frames, performance.now()];
    stepMs = 0;
    packet(...values);
    if (motion.stats.frames === before) return;
    frames.push(performance.now() - startedAt);
    steps.push(stepMs);
  };
  const before = motion.stats;
  await tick(300 * longer);
  const own = median(frames.map((ms, i) => ms - steps[i]));
  const ticks = (motion.stats.replayedTicks - before.replayedTicks) / frames.length;
  return { ms: median(frames), own, share: (100 * own) / median(frames), ticks };
}

await respond(measure);
