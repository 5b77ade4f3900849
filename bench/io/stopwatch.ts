import type { Link, World } from "synchronisable";
import type { serve } from "synchronisable/node";

/** Times what a world does by itself, leaving out the calls that it makes to a listener. */
export class Stopwatch {
  worldMs = 0;
  private inWorld = false;
  private since = 0;

  run(inWorld: boolean, work: () => void): void {
    const before = this.inWorld;
    this.switchTo(inWorld);
    work();
    this.switchTo(before);
  }

  /** The world for `serve`, with every crossing between the two timed. */
  watch(world: World): Parameters<typeof serve>[0] {
    const { host } = world;
    const tick = world.tick.bind(world);
    world.tick = () => this.run(true, tick);
    return {
      host: {
        ...host,
        beforeTick: (pull) => host.beforeTick?.((lateMs) => this.run(false, () => pull(lateMs))) ?? (() => {}),
      },
      accept: (link) => world.accept(this.timed(link)),
    };
  }

  private timed(link: Link): Link {
    return {
      send: (bytes) => this.run(false, () => link.send(bytes)),
      close: () => link.close(),
      listen: (handlers) =>
        link.listen({ ...handlers, message: (bytes) => this.run(true, () => handlers.message(bytes)) }),
    };
  }

  private switchTo(inWorld: boolean): void {
    const now = performance.now();
    if (this.inWorld) this.worldMs += now - this.since;
    this.since = now;
    this.inWorld = inWorld;
  }
}
