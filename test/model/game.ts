import { Motion, type Peer, type World } from "synchronisable";
import { type JoinOptions, type Player, type SimulateOptions, type Simulation, simulate } from "synchronisable/testing";
import type { Constants } from "./constants.js";
import { Dice } from "./dice.js";
import { Mirror } from "./mirror.js";
import { messages, Post } from "./post.js";
import { fieldsOf, Thing } from "./schema.js";
import { Sight } from "./sight.js";

/** What the test has asked for a spawned object. The oracle goes by this, and not by what the world says. */
export interface Facts {
  owner: Peer | "everyone" | null;
  audience;
  mode?: number;
  /** The peer that takes it along when it leaves. */
  leavesWith?: Peer;
}

export interface Seat {
  player: Player;
  /** Two seats in three have one. */
  motion: Motion | undefined;
  /** Its identity, if it has one and so can reload. */
  name: number | undefined;
  /** Every copy that the client has been given. */
  copies: Thing[];
  mirrors: Mirror[];
  /** Fields that this client may have assigned without the right to. */
  tampered: Set<string>;
  /** The fields of objects that it has controlled. */
  predicted: Set<string>;
  /** How often it has been told of a lost write. */
  losses: number;
}

/** The drawn games may cause these. Any other report is a fault. */
const EXPECTED = ["no-owner", "writes-dropped", "out-of-range", "mispredicted", "write-lost"];

/** One case under way: a simulation, and the test's own record of it. */
export class Game {
  readonly simulation: Simulation;
  readonly world: World;
  readonly sight: Sight;
  readonly alive = new Map<Thing, Facts>();
  /** Despawned ones too. */
  readonly objects: Thing[] = [];
  readonly seats: Seat[] = [];
  /** Run before each tick, until the game next settles. */
  readonly motions: (() => void)[] = [];
  /** Each calls off a cut that has been arranged. */
  readonly traps: (() => void)[] = [];
  /** Each stops a control, and is run when the game next settles. */
  readonly controls: (() => void)[] = [];
  private dialled = 0;
  readonly faults: string[] = [];
  readonly post: Post;

  constructor(
    readonly classes: Record<string, typeof Thing>,
    readonly constants: Constants,
    readonly options: SimulateOptions,
    readonly log?: (line: string) => void,
  ) {
    this.sight = new Sight(classes, new Dice(~options.seed));
    this.simulation = simulate({
      ...options,
      ...this.sight.options,
      classes,
      messages,
      authenticate: (name) => ({ name }),
      identify: ({ name }) => name,
    });
    this.world = this.simulation.world;
    this.post = new Post(this);
    this.world.on("error", (error) => this.note("server", error));
    this.world.on("join", (peer) => {
      peer.data.team = peer.id % 2;
    });
    this.world.on("leave", (peer) => {
      for (const [object, facts] of this.alive) {
        if (facts.owner !== peer) continue;
        if (facts.leavesWith === peer) this.alive.delete(object);
        else facts.owner = null;
      }
    });
  }

  dial(options: JoinOptions = {}): Seat {
    const player = this.simulation.dial(options);
    const { client } = player;
    const seat: Seat = {
      player,
      motion: this.dialled++ % 3 === 2 ? undefined : new Motion(client),
      name: options.auth as number | undefined,
      copies: [],
      mirrors: [],
      tampered: new Set(),
      predicted: new Set(),
      losses: 0,
    };
    client.on("error", (error) => {
      if (error.code === "write-lost") seat.losses++;
      // The client's own repairs would hide a divergence, so each must have a cause.
      const caused = error.code === "not-writable" && seat.tampered.has(/\.(\w+)/.exec(error.message)[1]);
      if (!caused) this.note(`client ${client.peerID}`, error);
    });
    client.each(Thing, (copy) => {
      seat.copies.push(copy);
      for (const field of fieldsOf(copy))
        if (field.kind.collection) seat.mirrors.push(new Mirror(seat, copy, field, copy.objectID % 2 === 0));
    });
    this.post.listen(seat);
    this.seats.push(seat);
    return seat;
  }

  async tick(count: number) {
    for (let i = 0; i < count; i++) {
      for (const move of this.motions) move();
      await this.simulation.tick();
    }
  }

  async settle() {
    this.motions.length = 0;
    for (const stop of this.controls.splice(0)) stop();
    for (const { player } of this.seats) player.network.unstall();
    await this.simulation.settle();
    // A heartbeat may have set one off at the last moment.
    const armed = this.traps.splice(0);
    for (const disarm of armed) disarm();
    if (armed.length > 0) await this.simulation.settle();
  }

  anObject(dice: Dice): Thing | undefined {
    return dice.pick([...this.alive.keys()]);
  }

  anOwner(dice: Dice): Facts["owner"] {
    return dice.oneIn(5) ? "everyone" : dice.oneIn(4) ? null : (dice.pick([...this.world.peers]) ?? null);
  }

  private note(side: string, error) {
    if (EXPECTED.includes(error.code) || error.cause?.message === "planned") return;
    this.faults.push(`${side} reported ${error.code}: ${error.message}`);
  }
}
