import { Motion, type Peer, type PredictedSet, predictedSet, type World } from "synchronisable";
import { type JoinOptions, type Player, type SimulateOptions, type Simulation, simulate } from "synchronisable/testing";
import type { Archive } from "./archive.js";
import type { Constants } from "./constants.js";
import { Dice } from "./dice.js";
import { Mirror } from "./mirror.js";
import { messages, Post } from "./post.js";
import { byTeam, fieldsOf, OBJECT_GROUPS, Thing } from "./schema.js";
import { Sight } from "./sight.js";

/** What the test has asked for a spawned object. The oracle goes by this, and not by what the world says. */
export interface Facts {
  owner: Peer | "everyone" | null;
  audience;
  mode?: number;
  identity?: number;
  parent?: Thing;
  onOwnerLeave?: "despawn" | "keep";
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
  /** What `watchParent` has said of each copy. */
  parents: Map<Thing, unknown>;
  /** How often it has been told of a lost write. */
  losses: number;
}

/** The drawn games may cause these. Any other report is a fault. */
const EXPECTED = ["no-owner", "writes-dropped", "out-of-range", "mispredicted", "write-lost", "restarted"];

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
  /** The identities that have logged in. */
  readonly names = new Set<number>();
  readonly stragglers = new Set<number>();
  private readonly doomed = new Set<Thing>();
  private dialled = 0;
  readonly faults: string[] = [];
  readonly post: Post;
  /** One game in three is saved. */
  archive: Archive | undefined;
  /** Two in five predict some classes together. */
  readonly set: PredictedSet<Thing> | undefined;

  constructor(
    readonly classes: Record<string, typeof Thing>,
    readonly constants: Constants,
    readonly options: SimulateOptions,
    readonly log?: (line: string) => void,
  ) {
    this.sight = new Sight(classes, new Dice(~options.seed));
    const members = Object.values(classes).slice(-1 - (Math.abs(options.seed) % 2));
    if (Math.abs(options.seed) % 5 < 2)
      this.set = predictedSet({ classes: members, step: (all, step) => this.stepSet(all, step) });
    this.simulation = simulate({
      predict: this.set,
      ...options,
      ...this.sight.options,
      classes,
      messages,
      audiences: { byTeam, byMask: OBJECT_GROUPS[1] },
      authenticate: (name) => ({ name }),
      identify: ({ name }) => name,
    });
    this.world = this.simulation.world;
    this.post = new Post(this);
    this.world.on("error", (error) => this.note("server", error));
    this.world.on("join", (peer) => {
      Object.assign(peer.data, { team: peer.id % 2, groups: new Set(), seesAll: false });
      for (const facts of this.alive.values())
        if (facts.identity && facts.identity === peer.auth.name) facts.owner = peer;
    });
    const claims = new Dice(options.seed + 3);
    this.world.allowClaim(
      Thing,
      (peer, object) =>
        !claims.oneIn(3) && !!Object.assign(this.alive.get(object), { owner: peer, identity: undefined }),
    );
    this.world.on("leave", (peer) => this.seeOut(peer));
  }

  /** Clients guess at despawns that never come, and the server makes those that `doomed` asks for. */
  private stepSet(members: Thing[], { side, despawn }) {
    for (const member of members) {
      if (
        side === "client"
          ? (member.objectID + members.length) % 4 === 0
          : this.doomed.delete(member) && this.alive.has(member)
      )
        despawn(member);
      if (side === "server" && this.alive.has(member) && !this.world.has(member)) this.forget(member);
    }
  }

  /** A step has spawned an object. There must not be too many. */
  noteSpawn(object: Thing, { owner }: Thing) {
    if (object.world !== this.world) return;
    this.alive.set(object, { owner, audience: "everyone", leavesWith: owner });
    this.objects.push(object);
    if (this.alive.size > 12) this.doomed.add(object);
  }

  childrenOf(object: Thing): Thing[] {
    return [...this.alive].filter(([, { parent }]) => parent === object).map(([child]) => child);
  }

  /** Notes that an object has gone, with those inside it that do not stay. */
  forget(object: Thing, stays = (_: Facts) => false) {
    for (const child of this.childrenOf(object)) {
      const facts = this.alive.get(child);
      if (!stays(facts)) {
        this.forget(child, stays);
        continue;
      }
      for (let above = object; above; above = this.alive.get(above).parent)
        if (this.alive.get(above).audience !== "everyone")
          facts.audience = typeof facts.audience === "string" ? "owner" : () => false;
      facts.parent = undefined;
    }
    this.alive.delete(object);
  }

  private seeOut(peer: Peer) {
    const stays = ({ identity, owner, onOwnerLeave }: Facts) =>
      !!identity || (owner === peer ? onOwnerLeave === "keep" : !!owner);
    const goes = ({ owner, leavesWith, identity, parent, onOwnerLeave }: Facts) =>
      owner === peer && leavesWith === peer && !identity && (!parent || onOwnerLeave === "despawn");
    for (const [object, facts] of this.alive) if (goes(facts)) this.forget(object, stays);
    for (const facts of this.alive.values()) if (facts.owner === peer) facts.owner = null;
  }

  dial(options: JoinOptions = {}): Seat {
    const player = this.simulation.dial(options);
    const { client } = player;
    if (options.auth) this.names.add(options.auth as number);
    const seat: Seat = {
      player,
      motion: this.dialled++ % 3 === 2 ? undefined : new Motion(client),
      name: options.auth as number | undefined,
      copies: [],
      mirrors: [],
      tampered: new Set(),
      predicted: new Set(),
      parents: new Map(),
      losses: 0,
    };
    if (this.set) seat.motion?.predict(this.set);
    client.on("error", (error) => {
      if (error.code === "write-lost") seat.losses++;
      // The client's own repairs would hide a divergence, so each must have a cause.
      const caused = error.code === "not-writable" && seat.tampered.has(/\.(\w+)/.exec(error.message)[1]);
      const namesPredictedSpawn = error.code === "unspawned-reference" && seat.predicted.size > 0;
      if (!caused && !namesPredictedSpawn) this.note(`client ${client.peerID}`, error);
    });
    client.each(Thing, (copy) => {
      // A member that a prediction had despawned comes again.
      if (seat.copies.includes(copy))
        seat.mirrors.splice(0, Infinity, ...seat.mirrors.filter((mirror) => mirror.copy !== copy));
      else seat.copies.push(copy);
      client.watchParent(copy, (parent) => seat.parents.set(copy, parent), { immediate: true });
      for (const field of fieldsOf(copy))
        if (field.kind.collection) seat.mirrors.push(new Mirror(seat, copy, field, copy.objectID % 2 === 0));
    });
    client.on("update", () => this.checkFamilies(seat));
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

  /** The option to give, and what the oracle notes of it. */
  anOwner(dice: Dice): [option: Peer | "everyone" | { identity: number } | null, Pick<Facts, "owner" | "identity">] {
    const identity = dice.oneIn(4) && dice.pick([...this.names]);
    const peers = [...this.world.peers];
    if (identity) return [{ identity }, { identity, owner: peers.find(({ auth }) => auth.name === identity) ?? null }];
    const owner = dice.oneIn(5) ? "everyone" : dice.oneIn(4) ? null : (dice.pick(peers) ?? null);
    return [owner, { owner, identity: undefined }];
  }

  /** After every frame, not only at rest: no object is in two places, or without its parent unless it is the client's own. */
  private checkFamilies({ player: { client }, parents }: Seat) {
    for (const copy of client.all(Thing)) {
      const parent = client.parentOf(copy);
      const holders = Array.from(client.connection.replica.objects.values(), ({ instance }) => instance).filter(
        (other) => client.childrenOf(other).includes(copy),
      );
      const { parentID } = client.connection.replica.objectOf(copy);
      const isOrphan = parentID !== 0 && !parent && !copy.isOwner;
      if (
        isOrphan ||
        parents.get(copy) !== parent ||
        holders.length !== (parent ? 1 : 0) ||
        (parent && holders[0] !== parent)
      )
        this.faults.push(`Peer ${client.peerID} had #${copy.objectID} in the wrong place, or without #${parentID}`);
    }
  }

  note(side: string, error) {
    if (
      EXPECTED.includes(error.code) ||
      error.cause?.message === "planned" ||
      /its type makes equal/.test(error.message)
    )
      return;
    this.faults.push(`${side} reported ${error.code}: ${error.message}`);
  }
}
