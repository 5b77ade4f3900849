import { Client } from "../../client/client.js";
import type { ClientOptions } from "../../client/options.js";
import { callbackFailed, type SyncError } from "../../errors.js";
import { dialUrl } from "../../node/connect.js";
import { type Server, serve } from "../../node/index.js";
import type { Messages } from "../../schema/decorators/message.js";
import { TickLoop } from "../../server/tick-loop.js";
import type { World } from "../../server/world.js";
import type { Dial, Link } from "../../transport/link.js";
import { systemClock, Timer } from "../../util/clock.js";
import { StatusReporter } from "../ops/admin.js";
import { type Log, LogWriter } from "../ops/log.js";
import { type MetricsServer, serveMetrics } from "../ops/metrics.js";
import { Rooms } from "../rooms/rooms.js";
import { DEFAULT_LEASE_MS, type Membership } from "../store/lease.js";
import { ProcessRpc, randomName } from "../store/process-rpc.js";
import { processStore, type Store } from "../store/store.js";
import { Discovery, infoOf, type Registration, type ServiceInfo } from "./discovery.js";
import { Hosted } from "./hosted.js";
import { AgentRouter, type Agents } from "./messaging.js";
import { checkServiceOptions, type ServiceOptions } from "./options.js";
import { exitAfter, manage } from "./signals.js";
import { admitTickets, DEFAULT_TICKET_MS, issueTicket, MEMBERS } from "./tickets.js";
import { ClusterTime } from "./time.js";

/** A member of the cluster. `startService` makes one. */
export class Service {
  readonly id: string;
  readonly name: string;
  readonly store: Store;
  readonly log: Log;
  readonly agents: Agents;
  /** Resolves when it has stopped, for whatever reason. */
  readonly stopped: Promise<void>;
  /** @internal */
  readonly discovery: Discovery;
  private readonly membership: Membership;
  private readonly rpc: ProcessRpc;
  private readonly hosted: Hosted;
  private readonly clusterTime: ClusterTime;
  private readonly status: StatusReporter;
  private readonly writer: LogWriter;
  private readonly membersOnly: boolean;
  /** What undoes each step of starting, to be run last first. */
  private readonly undo: (() => unknown)[] = [];
  private readonly clients = new Set<Client>();
  private server: Server | undefined;
  private metrics: MetricsServer | undefined;
  private since = 0;
  private starting: Promise<void> | undefined;
  private isDraining = false;
  private isStopping = false;
  private finish!: () => void;

  /** @internal */
  constructor(private readonly options: ServiceOptions) {
    const { name, clock = systemClock, leaseMs = DEFAULT_LEASE_MS, logLevel = "info", logger } = options;
    const target = options.serve as World | Rooms | undefined;
    const store = options.store ?? (target instanceof Rooms ? target.options.store : undefined) ?? processStore();
    const id = `${name}-${randomName(8)}`;
    const membership: Membership = { store, clock, leaseMs, report: this.report };
    this.id = id;
    this.name = name;
    this.store = store;
    this.membership = membership;
    this.stopped = new Promise((resolve) => {
      this.finish = resolve;
    });
    this.hosted = new Hosted(target, this.report);
    this.membersOnly = !options.public && this.hosted.restrict(admitTickets({ frontEnd: MEMBERS, store }));
    if (this.hosted.rooms) this.hosted.rooms.options.publicUrl ??= options.publicUrl;
    this.rpc = new ProcessRpc(membership, id);
    this.discovery = new Discovery(membership, id, () => this.describe());
    this.clusterTime = new ClusterTime(membership, this.discovery, this.rpc);
    this.writer = new LogWriter(
      membership,
      () => ({ time: Math.round(this.now()), name, service: id }),
      logLevel,
      logger,
    );
    this.log = this.writer.log;
    this.agents = new AgentRouter(membership, this.discovery, this.rpc, this.hosted, { id, name });
    this.status = new StatusReporter(membership, this.hosted, () => infoOf(this.describe()));
    this.rpc.handle("drain", () => {
      const drained = this.drain();
      if (options.manageProcess !== false) void exitAfter(drained);
    });
  }

  /** Where others reach it, once it listens. */
  get url(): string | undefined {
    return this.server && (this.options.publicUrl ?? this.hosted.rooms?.options.publicUrl ?? this.server.url);
  }

  get port(): number | undefined {
    return this.server?.port;
  }

  get metricsPort(): number | undefined {
    return this.metrics?.port;
  }

  get draining(): boolean {
    return this.isDraining;
  }

  /** The cluster's time, in milliseconds since 1970. It never runs backwards. */
  now(): number {
    return this.clusterTime.read();
  }

  /** The service with this ID, or any one with this name that is not draining. */
  find(nameOrID: string): ServiceInfo | undefined {
    return this.discovery.available(nameOrID).map(infoOf)[0];
  }

  /** The instances of a service, or without a name of every one, oldest first. */
  findAll(name?: string): ServiceInfo[] {
    return this.discovery.all(name).map(infoOf);
  }

  /** Calls `listener` with that list now, and when one comes, goes or drains. Returns the function that stops it. */
  watch(name: string | undefined, listener: (services: ServiceInfo[]) => unknown): () => void {
    return this.discovery.watch(name, listener);
  }

  /** For one `Client`. It keeps to one instance, and moves to another when that fails. */
  dial(nameOrID: string, open: (url: string) => Promise<Link> = dialUrl): Dial {
    return this.discovery.dial(nameOrID, open);
  }

  /** An `auth` that proves membership, once. The other side's `peer.auth` is then this service's `{ id, name }`. */
  readonly memberTicket = (): Promise<string> =>
    issueTicket(this.store, MEMBERS, { id: this.id, name: this.name }, DEFAULT_TICKET_MS);

  /** Connects to a service by name, as a member. The client closes when this service stops. */
  async connect<M extends Messages = Messages>(
    nameOrID: string,
    options: Partial<ClientOptions<M>> = {},
  ): Promise<Client<M>> {
    const client = new Client({ auth: this.memberTicket, dial: this.dial(nameOrID), ...options });
    this.clients.add(client as Client);
    client.on("status", (status) => status === "closed" && this.clients.delete(client as Client));
    await client.ready;
    return client;
  }

  /** Takes nothing new, and stops when its last room has ended or its world's last player has left. */
  drain(): Promise<void> {
    if (!this.isDraining && !this.isStopping) {
      this.isDraining = true;
      void this.starting?.then(
        () => this.windDown(),
        () => {},
      );
    }
    return this.stopped;
  }

  /** Leaves the cluster now, and closes its port. The store stays open, as others may share it. */
  stop(): Promise<void> {
    if (!this.isStopping) {
      this.isStopping = true;
      void this.unwind();
    }
    return this.stopped;
  }

  /** @internal */
  async start(): Promise<void> {
    this.starting = this.join();
    await this.starting.catch(async (error) => {
      await this.stop();
      throw error;
    });
  }

  private async join(): Promise<void> {
    const { options, undo, discovery, status, rpc } = this;
    const { port, host, listen, init, release, update } = options;
    if (options.manageProcess !== false) undo.push(manage(this));
    undo.push(
      () => this.writer.stop(),
      () => rpc.stop(),
      () => discovery.roll.stop(),
      () => this.clusterTime.routine.stop(),
      () => [...this.clients].map((client) => client.close()),
    );
    await rpc.start();
    await discovery.roll.start();
    await this.clusterTime.start();
    this.since = this.now();
    await init?.(this);
    undo.push(() => release?.(this));
    if (options.metrics) this.metrics = await serveMetrics(options.metrics, () => status.read());
    undo.push(() => this.metrics?.close());
    const address = listen?.server ? { port, host } : { port: port ?? listen?.port ?? 0, host: host ?? listen?.host };
    if (options.serve) this.server = await serve(options.serve, { ...listen, ...address });
    undo.push(
      () => this.server?.close(),
      () => Promise.all([discovery.lease.stop(), status.lease.stop()]),
    );
    await Promise.all([discovery.lease.start(), status.lease.start()]);
    await discovery.roll.poll();
    if (update) undo.push(this.startUpdates(update));
    this.log.info({ url: this.url }, "Started");
  }

  /** Returns the function that stops them, and waits for one that is under way. */
  private startUpdates(update: NonNullable<ServiceOptions["update"]>): () => unknown {
    const { clock } = this.membership;
    let last = clock.now();
    let pending: Promise<void> | undefined;
    const loop = new TickLoop(clock, this.options.updateMs ?? 100, () => {
      if (pending) return;
      const dt = (clock.now() - last) / 1000;
      last = clock.now();
      pending = this.attempt("update", () => update(dt, this)).then(() => {
        pending = undefined;
      });
    });
    loop.start();
    return () => {
      loop.stop();
      return pending;
    };
  }

  private async windDown(): Promise<void> {
    if (this.isStopping) return;
    const { drainMs = Infinity } = this.options;
    const deadline = new Timer(this.membership.clock, () => void this.stop());
    if (drainMs < Infinity) deadline.start(drainMs);
    this.undo.push(() => deadline.stop());
    this.log.info("Draining");
    // Members never leave by themselves, and move to another instance when this one closes.
    const emptied = this.membersOnly && !this.hosted.rooms ? undefined : this.hosted.drain();
    await Promise.all([this.discovery.lease.update(), this.status.lease.update(), emptied]);
    await this.stop();
  }

  private async unwind(): Promise<void> {
    await this.starting?.then(
      () => this.log.info("Stopping"),
      () => {},
    );
    for (const step of this.undo.reverse()) await this.attempt("Stopping the service", step);
    this.finish();
  }

  private async attempt(what: string, run: () => unknown): Promise<void> {
    try {
      await run();
    } catch (cause) {
      this.report(callbackFailed(what, cause));
    }
  }

  private describe(): Registration {
    const { id, name, url, draining, since, hosted } = this;
    const keepsTime = !!this.options.keepsTime;
    return { id, name, url, peers: hosted.peers, draining, since, keepsTime, site: hosted.rooms?.localRooms.id };
  }

  private readonly report = (error: SyncError): void => {
    this.log.error(error);
    if (!this.options.logger) console.error(error);
  };
}

/** Joins the cluster: runs `init`, listens, registers, and publishes its log and status until it stops. */
export async function startService(options: ServiceOptions): Promise<Service> {
  checkServiceOptions(options);
  const service = new Service(options);
  await service.start();
  return service;
}
