import { type Peer, Refusal, type World } from "synchronisable";
import { Mat, messages, Toy } from "./game.js";
import { freeSpot, SEATS } from "./layout.js";

const MAX_TOYS = 40;

class ServerToy extends Toy {
  /** The server picks the place, as two pages could pick the same one at once. */
  override create(): void {
    const others = [...this.world.all(Toy)].filter((toy) => toy !== this);
    const spot = freeSpot(others.map(({ position }) => position));
    if (!spot || others.length >= MAX_TOYS) throw new Refusal("There is no room for another toy");
    this.position = { ...spot, y: 0 };
    this.world.setOwner(this, null);
  }

  override drop(onto: Mat | null): void {
    const giver = this.owner;
    // A player who is away may never come back, and would take the gift with them.
    const receiver = onto?.owner?.connected ? onto.owner : null;
    this.world.setOwner(this, receiver);
    if (!onto || receiver === giver) return;
    giver?.send("notice", receiver ? `You gave away a ${this.shape}` : "That player is away");
    receiver?.send("notice", `You were given a ${this.shape}`);
  }

  override discard(): void {
    this.world.despawn(this);
  }
}

export const worldOptions = {
  classes: { Mat, Toy: ServerToy },
  messages,
  guests: true,
  // Several ticks to a send even out the jitter in a dragging player's writes.
  tickRate: 60,
  sendRate: 20,
  limits: { peers: SEATS, resumeMs: 15_000 },
};

export function runTable(world: World<typeof messages>): void {
  world.allowSpawn(Toy, { fields: ["shape"], onOwnerLeave: "keep" });
  world.allowClaim(Toy, (_peer, toy) => toy.owner === null);
  world.on("join", (peer) => {
    const taken = [...world.all(Mat)].map((mat) => mat.seat);
    const mat = world.spawn(new Mat(), { owner: peer });
    while (taken.includes(mat.seat)) mat.seat++;
  });

  // A toy would otherwise hang in the air when its holder reloads or loses the link.
  const letGo = (peer: Peer): void => {
    for (const toy of world.ownedBy(peer, Toy).filter(({ position }) => position.y > 0)) {
      toy.position.y = 0;
      world.setOwner(toy, null);
    }
  };
  for (const event of ["drop", "resume", "leave"] as const) world.on(event, letGo);
}
