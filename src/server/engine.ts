import { checkOption } from "../errors.js";
import { memberSchemas } from "../schema/predicted-set.js";
import { Registry } from "../schema/registry.js";
import type { Schema } from "../schema/schema.js";
import type { SomeWorld } from "../schema/synchronisable.js";
import { Events } from "../util/events.js";
import { StateMap } from "../util/state-map.js";
import { Priorities } from "./budget/priorities.js";
import { Families } from "./containment/families.js";
import { Removals } from "./containment/removals.js";
import type { WorldEvents } from "./events.js";
import { FieldMeter } from "./field-meter.js";
import type { Host } from "./host.js";
import { Calls } from "./messages/calls.js";
import { MessageDelivery } from "./messages/delivery.js";
import { MessageDispatch } from "./messages/dispatch.js";
import { RelayMeter } from "./messages/relay-meter.js";
import { MessageSender } from "./messages/sender.js";
import { type Settings, settle, type WorldOptions } from "./options.js";
import { Aliases } from "./ownership/aliases.js";
import { Claims } from "./ownership/claims.js";
import { ClientSpawns } from "./ownership/client-spawns.js";
import { FieldStore } from "./ownership/field-store.js";
import { Grants } from "./ownership/grants.js";
import { Identities } from "./ownership/identities.js";
import { StoredItems } from "./ownership/stored-items.js";
import { Writes } from "./ownership/writes.js";
import { WrittenObjects } from "./ownership/written-objects.js";
import { Admissions } from "./peers/admissions.js";
import { BacklogLimit } from "./peers/backlog-limit.js";
import { FrameQueue } from "./peers/frame-queue.js";
import { FrameReader } from "./peers/frame-reader.js";
import { PeerValues } from "./peers/peer-values.js";
import { Peers } from "./peers/peers.js";
import { Versions } from "./peers/versions.js";
import { PredictedCalls } from "./prediction/predicted-calls.js";
import { Prediction } from "./prediction/prediction.js";
import { Rewind } from "./prediction/rewind.js";
import { Sights } from "./prediction/sights.js";
import { Problems } from "./problems.js";
import { OwnerExtrapolation } from "./reckoning/owner-extrapolation.js";
import { Reckoning } from "./reckoning/reckoning.js";
import { Beginning } from "./saving/beginning.js";
import type { SavedParts } from "./saving/parts.js";
import { Saving } from "./saving/saving.js";
import { Baseline, type Baselines } from "./state/baseline.js";
import { Capturer } from "./state/capture.js";
import { ChangeLog } from "./state/change-log.js";
import { History } from "./state/history.js";
import { WorldObjects } from "./state/objects.js";
import { Send } from "./state/send.js";
import { Statistics } from "./stats.js";
import { TickLoop } from "./tick-loop.js";
import { WorldTime } from "./time.js";
import { Groups } from "./visibility/groups.js";
import { MissingViews } from "./visibility/missing-views.js";
import { needViews, Views } from "./visibility/views.js";
import { Visibility } from "./visibility/visibility.js";

/** Puts the parts of a world together, and sets the order of a tick. No part is given the engine itself. */
export class Engine {
  readonly events = new Events<WorldEvents>([
    "create",
    "load",
    "join",
    "drop",
    "resume",
    "leave",
    "refuse",
    "tick",
    "error",
  ]);
  readonly settings: Settings;
  readonly time: WorldTime;
  readonly loop: TickLoop;
  readonly host: Host;
  readonly frameQueue: FrameQueue;
  readonly peers: Peers;
  readonly admissions: Admissions;
  readonly capturer: Capturer;
  readonly objects: WorldObjects;
  readonly families: Families;
  readonly identities: Identities;
  readonly groups: Groups;
  readonly views: Views | null;
  readonly visibility: Visibility;
  readonly priorities: Priorities;
  readonly messages: MessageSender;
  readonly dispatch: MessageDispatch;
  readonly written: WrittenObjects;
  readonly clientSpawns: ClientSpawns;
  readonly claims: Claims;
  readonly prediction: Prediction | null;
  readonly rewind: Rewind | null;
  readonly fieldMeter: FieldMeter;
  readonly statistics: Statistics;
  readonly saving: Saving;
  readonly beginning = new Beginning(this.events.report);
  readonly savedParts: SavedParts;
  /** Lets a simulation deliver what is under way while the game stands still. */
  paused = false;
  private readonly problems = new Problems(this.events.report);
  /** Listeners that gather arrivals hand them over here. */
  private beforeTick: Set<(lateMs: number) => void> | undefined;
  private readonly anyReckons: boolean;
  private readonly extrapolation: OwnerExtrapolation;
  private readonly send: Send;

  constructor(world: SomeWorld, options: WorldOptions) {
    const { events, problems } = this;
    const settings = settle(options);
    const { clock, limits, tickRate, ticksPerSend } = settings;
    const registry = new Registry(options.classes, options.messages);
    const members = options.predict ? memberSchemas(options.predict, registry) : new Set<Schema>();
    // Without classes it is a plain message server, and nothing has to wait for a tick.
    const stateless = registry.schemas.length === 0;
    const time = new WorldTime(clock, 1000 / tickRate);
    const log = new ChangeLog(new History(limits.historyBytes));
    const baselines: Baselines = new StateMap(() => new Baseline(log));

    const saving = new Saving(options, registry);
    const frames = new FrameReader(limits, baselines);
    const frameQueue = new FrameQueue(frames, settings, problems, stateless);
    const { shares } = frameQueue;
    const peers: Peers = new Peers(settings, time, frameQueue, events, problems, {
      limits,
      viewChosen: (peer, view) => {
        if (view) needViews(views).check(view);
        missingViews?.viewChosen(peer);
      },
      audiencesChanged: (peer, name) => {
        groups.noteChange(peer, name);
        send.wake();
      },
      send: (...message) => messages.send(...message),
      request: (...request) => messages.request(...request),
    });
    const versions = new Versions(settings, registry, saving.was);
    const admissions = new Admissions(settings, versions, peers, frameQueue, saving, this.events, problems);
    if (members.size > 0) admissions.members = Array.from(members, ({ classID }) => classID);

    const capturer = new Capturer(world, registry.schemas, log, tickRate / ticksPerSend, problems);
    const objects = new WorldObjects(world, registry, capturer, peers.members, problems);
    saving.follow(objects);
    const families = new Families(objects);
    const removals = new Removals(objects, families);
    const groups = new Groups(objects, registry, peers.members, problems);
    const views = options.interest ? new Views(options.interest(), registry, objects, capturer, problems) : null;
    const visibility = new Visibility(objects, log, peers.members, baselines, views, families, groups, problems);
    const send = new Send(objects, capturer, visibility, peers.members, baselines, limits);
    const peerValues = new PeerValues(objects, visibility, capturer, problems);
    const missingViews = views && new MissingViews(peers, send, time, tickRate, problems);
    groups.fieldRegrouped.add((object, members) => send.review(object, members));
    peers.left.add((peer) => {
      removals.seeOut(peer);
      groups.removePeer(peer);
    });
    peers.ended.add((session) => send.forget(session));
    for (const hook of [peers.ended, peers.interrupted]) hook.add(() => send.wake());
    new BacklogLimit(peers, send, baselines, settings);

    const delivery = new MessageDelivery(peers, send, baselines, visibility, problems, settings, stateless);
    const relayed = new RelayMeter(frames, shares, time);
    const messages = new MessageSender(
      registry,
      peers,
      objects,
      capturer.references,
      groups,
      delivery,
      relayed,
      saving,
      problems,
    );
    const dispatch = new MessageDispatch(registry, frames, objects, capturer, peerValues, messages, delivery, problems);
    new Calls(peers, objects, capturer, send, visibility, messages, delivery);

    if (registry.procedures.length > 0) {
      const predictedCalls = new PredictedCalls(send);
      dispatch.predictedCall.add((session, requestID) => predictedCalls.add(session, requestID));
    }

    const urgentFor = delivery.urgentFor.bind(delivery);
    const priorities = new Priorities(objects, families, send, log, visibility, settings, urgentFor, members);
    peers.ended.add((session) => priorities.forget(session));

    const written = new WrittenObjects(objects, capturer, send, problems);
    const grants = new Grants(peers, send, log, written);
    const store = new FieldStore(capturer, written, shares, problems);
    const stored = new StoredItems(objects, peers, capturer, limits.storedItems);
    const aliases = new Aliases(objects, capturer, send);
    const writes = new Writes(
      objects,
      capturer,
      visibility,
      written,
      grants,
      aliases,
      store,
      stored,
      peerValues,
      shares,
      time,
      problems,
      settings,
    );
    writes.listen(frames, registry);
    this.claims = new Claims(registry, frames, objects, written, writes, peerValues, messages, problems);
    this.clientSpawns = new ClientSpawns(
      registry,
      frames,
      objects,
      removals,
      saving,
      store,
      stored,
      peerValues,
      messages,
      problems,
    );

    const reckoning = new Reckoning(objects, capturer, tickRate);
    this.extrapolation = new OwnerExtrapolation(
      registry,
      frames,
      objects,
      capturer,
      written,
      grants,
      store,
      writes,
      reckoning,
      time,
      tickRate,
    );

    const sights = new Sights(frames, time, settings.rewindMs > 0);
    const { effectCalls } = dispatch;
    const parts = { registry, frames, objects, capturer, send, baselines, messages, effectCalls };
    const prediction =
      options.predict || registry.schemas.some(({ step }) => step)
        ? new Prediction({ ...parts, sights, shares, reckoning, time, problems, settings }, options.predict, members)
        : null;
    this.prediction = prediction;
    this.rewind =
      settings.rewindMs > 0
        ? new Rewind(
            objects,
            log,
            send,
            sights,
            time,
            settings,
            (peer, object) => !!prediction?.isPredictedBy(peer.session, object),
          )
        : null;

    this.loop = new TickLoop(clock, 1000 / tickRate, () => world.tick());
    this.fieldMeter = new FieldMeter(capturer, send.writer);
    this.statistics = new Statistics(peers, objects, this.loop, this.fieldMeter.bits, clock);
    this.host = {
      limits,
      tickMs: stateless ? 0 : 1000 / tickRate,
      report: problems.report,
      beforeTick: (run) => {
        this.beforeTick ??= new Set();
        this.beforeTick.add(run);
        return () => this.beforeTick?.delete(run);
      },
      start: () => {
        this.begin();
        world.start();
      },
      close: (reason, links) => admissions.close(reason, links),
      stop: (reason) => {
        world.stop();
        return saving.keeper ? saving.keeper.stop(reason) : admissions.close(reason);
      },
    };
    this.anyReckons = registry.schemas.some(({ reckons }) => reckons);
    this.settings = settings;
    this.time = time;
    this.frameQueue = frameQueue;
    this.peers = peers;
    this.admissions = admissions;
    this.capturer = capturer;
    this.objects = objects;
    this.families = families;
    this.identities = new Identities(objects, peers);
    this.groups = groups;
    this.views = views;
    this.visibility = visibility;
    this.send = send;
    this.messages = messages;
    this.dispatch = dispatch;
    this.priorities = priorities;
    this.written = written;
    this.saving = saving;
    const { loop, beginning, identities, clientSpawns } = this;
    this.savedParts = {
      events,
      registry,
      settings,
      problems,
      time,
      loop,
      saving,
      beginning,
      objects,
      families,
      identities,
      priorities,
      clientSpawns,
      peers,
      admissions,
    };
  }

  /** A saved world begins when it has been loaded. */
  begin(): void {
    if (!this.saving.keeper) this.beginning.create();
  }

  tick(): void {
    const { time, loop } = this;
    checkOption(!time.ticking, "world.tick() cannot be called from inside a tick");
    const { keeper } = this.saving;
    if (keeper?.paused) return;
    if (time.tickNumber === 0) this.begin();
    const { clock, tickRate, ticksPerSend } = this.settings;
    const startedAt = clock.now();
    const dueAt = loop.dueAt ?? startedAt;
    this.beforeTick?.forEach((run) => void run(startedAt - dueAt));
    time.ticking = true;
    this.views?.beginTick();
    try {
      const tick = time.advance(dueAt);
      if (this.frameQueue.drain()) this.send.wake();
      if (this.anyReckons) this.extrapolation.run(tick);
      this.prediction?.run(this.paused);
      if (!this.paused) this.events.emit("tick", 1 / tickRate);
      keeper?.beforeSend();
      if (tick % ticksPerSend === 0) this.problems.deferringCallbacks(this.runSend);
    } finally {
      time.ticking = false;
      this.views?.endTick();
      this.statistics.noteTick(clock.now() - startedAt);
    }
  }

  private readonly runSend = (): void => {
    if (!this.send.passes()) this.send.run(this.time.tickNumber, this.settings.clock.now());
  };
}
