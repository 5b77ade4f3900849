import { checkOption } from "../errors.js";
import { Registry } from "../schema/registry.js";
import { Events } from "../util/events.js";
import { MessageDispatch } from "./messages/dispatch.js";
import { MessageSender } from "./messages/sender.js";
import { type Settings, settle, type WorldOptions } from "./options.js";
import { Writes } from "./ownership/writes.js";
import type { Peer } from "./peer.js";
import { FrameQueue } from "./peers/frame-queue.js";
import { routeSections } from "./peers/frame-reader.js";
import { PeerValues } from "./peers/peer-values.js";
import { Peers } from "./peers/peers.js";
import { Inputs } from "./prediction/inputs.js";
import { Rewind } from "./prediction/rewind.js";
import { Problems } from "./problems.js";
import { OwnerExtrapolation } from "./reckoning/owner-extrapolation.js";
import { Capturer } from "./state/capture.js";
import { FrameWriter } from "./state/frame-writer.js";
import { Objects } from "./state/objects.js";
import { Statistics } from "./stats.js";
import { TickLoop } from "./tick-loop.js";
import { Views } from "./visibility/views.js";
import { Visibility } from "./visibility/visibility.js";
import type { World, WorldEvents } from "./world.js";

/** Puts the parts of a world together, and sets the order of a tick. */
export class Engine {
  readonly events = new Events<WorldEvents>(["join", "drop", "resume", "leave", "tick", "error"]);
  readonly problems = new Problems(this.events.report);
  /** The peers as the game lists them, and as the library does: a leaving peer still owns things during `leave`. */
  readonly present = new Set<Peer>();
  readonly members = new Set<Peer>();
  /** Listeners that gather arrivals hand them over here. */
  readonly beforeTick = new Set<(lateMs: number) => void>();
  readonly settings: Settings;
  readonly registry: Registry;
  readonly capturer: Capturer;
  readonly visibility: Visibility;
  readonly objects: Objects;
  readonly replicator: FrameWriter;
  readonly frameQueue: FrameQueue;
  readonly peers: Peers;
  readonly loop: TickLoop;
  readonly peerValues: PeerValues;
  readonly writes: Writes;
  readonly mail: MessageSender;
  readonly requests: MessageDispatch;
  readonly statistics: Statistics;
  /** Whether it has no classes, and so is a plain message server. */
  readonly stateless: boolean;
  readonly rewind: Rewind | null;
  readonly inputs: Inputs;
  readonly coasting: OwnerExtrapolation;
  tickNumber = 0;
  private tickedAt: number;
  /** Lets a simulation deliver what is under way while the game stands still. */
  paused = false;
  ticking = false;

  constructor(world: World, options: WorldOptions) {
    const { problems } = this;
    this.settings = settle(options);
    const { clock, limits, tickRate } = this.settings;
    this.registry = new Registry(options.classes, options.messages);
    this.stateless = this.registry.schemas.length === 0;
    this.capturer = new Capturer(world, this.registry, this.settings, problems);
    const views = options.interest ? new Views(options.interest(), this.registry, this.capturer, problems) : null;
    this.visibility = new Visibility(this.members, views, this.capturer, problems);
    this.objects = new Objects(world, this.registry, this.capturer, this.visibility, problems);
    this.mail = new MessageSender(this);
    this.replicator = new FrameWriter(this.capturer, this.visibility, this.objects, this.mail, this.settings);
    this.frameQueue = new FrameQueue(clock, limits, tickRate, this.stateless);
    this.peers = new Peers(this);
    this.loop = new TickLoop(clock, 1000 / tickRate, () => world.tick());
    this.peerValues = new PeerValues(this.objects, this.visibility, this.capturer);
    this.writes = new Writes(this.objects, this.capturer, this.visibility, this.peerValues, problems, this.settings);
    this.requests = new MessageDispatch(this);
    this.statistics = new Statistics(this, clock);
    this.rewind = options.rewindMs ? new Rewind(this, options.rewindMs) : null;
    this.inputs = new Inputs(this);
    this.coasting = new OwnerExtrapolation(this);
    this.tickedAt = clock.now();
    routeSections(this);
  }

  /** The world's time, running on evenly between ticks. It stops soon after they do. */
  get timeMs(): number {
    const stepMs = 1000 / this.settings.tickRate;
    return this.tickNumber * stepMs + Math.min(this.settings.clock.now() - this.tickedAt, 6 * stepMs);
  }

  get views(): Views {
    checkOption(!!this.visibility.views, "Views need an interest: pass interest: grid({…}) to new World");
    return this.visibility.views;
  }

  tick(): void {
    checkOption(!this.ticking, "world.tick() cannot be called from inside a tick");
    const { clock, tickRate, ticksPerSend } = this.settings;
    const startedAt = clock.now();
    for (const run of this.beforeTick) run(this.loop.lateMs);
    const { views } = this.visibility;
    const { population } = this.objects;
    this.ticking = true;
    population.loops = views?.loops ?? null;
    try {
      const tick = ++this.tickNumber;
      this.tickedAt = startedAt - this.loop.lateMs;
      this.frameQueue.drain();
      this.coasting.run(tick);
      this.inputs.run();
      if (!this.paused) this.events.emit("tick", 1 / tickRate);
      if (tick % ticksPerSend === 0) this.problems.deferringCallbacks(() => this.send(tick));
    } finally {
      this.ticking = false;
      population.loops = null;
      views?.endTick();
      this.statistics.noteTick(clock.now() - startedAt);
    }
  }

  private send(tick: number): void {
    const touched = this.capturer.run(tick);
    this.objects.inHand?.clear();
    this.rewind?.record(touched);
    this.replicator.send(tick, this.settings.clock.now(), touched);
  }
}
