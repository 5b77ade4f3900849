import RAPIER from "@dimforge/rapier2d-compat";
import { BALL_RADIUS, CAR_HALF_LENGTH, CAR_HALF_WIDTH, OUTLINE, type Point } from "./pitch.js";

await RAPIER.init();

interface Body {
  position: Point;
  velocity: Point;
  heading?: number;
}

const BUMPER = 0.5;
/** Thicker than anything moves in a tick, so that nothing is squeezed through. */
const WALL = 1.5;

/** Moves the bodies on by one step. Rapier's world is new each time, as a kept one would replay differently. */
export function collide(ball: Body, cars: Body[], dt: number): void {
  const physics = new RAPIER.World({ x: 0, y: 0 });
  physics.timestep = dt;
  for (const wall of walls) physics.createCollider(wall);

  const add = ({ position, velocity, heading = 0 }: Body, shape: RAPIER.ColliderDesc): RAPIER.RigidBody => {
    const body = physics.createRigidBody(
      RAPIER.RigidBodyDesc.dynamic()
        .setTranslation(position.x, position.y)
        .setRotation(heading)
        .setLinvel(velocity.x, velocity.y)
        // Only the driver turns a car, so spin needs no field.
        .lockRotations(),
    );
    physics.createCollider(shape, body);
    return body;
  };
  const bodies = [add(ball, ballShape), ...cars.map((car) => add(car, carShape))];
  bodies[0].setLinearDamping(0.55);

  physics.step();
  [ball, ...cars].forEach((object, index) => {
    Object.assign(object.position, bodies[index].translation());
    Object.assign(object.velocity, bodies[index].linvel());
  });
  physics.free();
}

const ballShape = RAPIER.ColliderDesc.ball(BALL_RADIUS)
  .setMass(1)
  .setFriction(0)
  .setRestitution(0.7)
  .setRestitutionCombineRule(RAPIER.CoefficientCombineRule.Max);

const carShape = RAPIER.ColliderDesc.roundCuboid(CAR_HALF_LENGTH - BUMPER, CAR_HALF_WIDTH - BUMPER, BUMPER)
  .setMass(5)
  .setFriction(0)
  .setRestitution(0.3);

/** A slab behind each edge of the outline. */
const walls = OUTLINE.map((from, index): RAPIER.ColliderDesc => {
  const to = OUTLINE[(index + 1) % OUTLINE.length];
  const [x, y] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(x, y);
  return RAPIER.ColliderDesc.cuboid(length / 2, WALL)
    .setTranslation(from.x + x / 2 + (y / length) * WALL, from.y + y / 2 - (x / length) * WALL)
    .setRotation(Math.atan2(y, x))
    .setFriction(0);
});
