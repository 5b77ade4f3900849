import type { Server as HttpServer, IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { DevEnvironment } from "vite";
import { createNodeImportMeta, ESModulesEvaluator, ModuleRunner } from "vite/module-runner";
import { development } from "../cluster/rooms/development.js";
import { Rooms } from "../cluster/rooms/rooms.js";
import type { Report } from "../errors.js";
import type { ServeOptions } from "../node/options.js";
import { redirection, type Server, serveHere } from "../node/serve.js";
import { takeUpgrades } from "../node/transports/upgrades.js";
import type { Servable } from "../server/host.js";
import { World } from "../server/world.js";
import { openings } from "../storage/openings.js";
import type { Save } from "../storage/saver.js";
import { onceEach } from "../util/report-once.js";
import { handOver } from "./hand-over.js";
import { type Lag, lagging } from "./lag.js";
import { type KeptRoom, RoomKeeper } from "./room-keeper.js";
import type { KeptWorld, WorldKeeper } from "./world-keeper.js";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** What Vite has answered for each module of one run, so that the run can be repeated once its files have changed. */
type Code = Map<string, ReturnType<DevEnvironment["hot"]["handleInvoke"]>>;

/** Runs a game's server code on Vite's own port, and runs it anew when asked. */
export class GameRunner {
  /** What the present run serves. */
  served: Servable[] = [];
  private servers: Server[] = [];
  private saves: Save[] = [];
  private runner: ModuleRunner | undefined;
  private lastGood: Code | undefined;
  /** By the order in which they were served. */
  private keepers: (WorldKeeper | undefined)[] = [];
  private kept: (KeptWorld | undefined)[] = [];
  private roomKeeper: RoomKeeper | undefined;
  private keptRooms = new Map<string, KeptRoom>();
  /** Sockets that arrive between two runs wait here. */
  private readonly parked: [IncomingMessage, Socket, Buffer][] = [];
  private stopParking: (() => void) | undefined;
  private paths: (string | undefined)[] = [];
  private stopRefusing: (() => void) | undefined;

  constructor(
    private readonly entry: string,
    private readonly environment: DevEnvironment,
    private readonly http: HttpServer,
    private readonly lag: Lag,
    private readonly warn: (message: string) => void,
    private readonly showFault: Report,
  ) {
    this.park();
  }

  /** Rejects with what is wrong with the new code. The last good code is then running. */
  async reload(): Promise<void> {
    await this.compile(this.entry, new Set());
    await this.stop();
    const code: Code = new Map();
    try {
      await this.run(code);
      this.lastGood = code;
    } catch (error) {
      // The world that it had begun to serve may be half made.
      const { kept, keptRooms } = this;
      await this.stop();
      this.kept = kept;
      this.keptRooms = keptRooms;
      if (this.lastGood) await this.run(this.lastGood);
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.stop();
    this.stopParking?.();
    for (const [, socket] of this.parked.splice(0)) socket.destroy();
  }

  /** Finds syntax errors and missing files while the running code is still untouched. */
  private async compile(url: string, seen: Set<string>): Promise<void> {
    if (seen.size === seen.add(url).size) return;
    const result = await this.environment.transformRequest(url);
    const own =
      result?.deps?.filter((dependency) => dependency.startsWith("/") && !dependency.startsWith("/@id/")) ?? [];
    await Promise.all(own.map((dependency) => this.compile(dependency, seen)));
  }

  private async run(code: Code): Promise<void> {
    const invoke = (payload: Parameters<DevEnvironment["hot"]["handleInvoke"]>[0]): ReturnType<Code["get"]> & {} => {
      const { name, data } = (payload as { data: { name: string; data: unknown[] } }).data;
      const key = `${name} ${data[0]} ${data[1]}`;
      if (!code.has(key)) code.set(key, this.environment.hot.handleInvoke(payload));
      return code.get(key) as ReturnType<Code["get"]> & {};
    };
    this.runner = new ModuleRunner(
      { transport: { invoke }, hmr: false, createImportMeta: createNodeImportMeta },
      new ESModulesEvaluator(),
    );
    const serving: Promise<Server>[] = [];
    // A slip in a `tick` listener comes thirty times a second.
    const showOnce = onceEach(this.showFault);
    const report: Report = (error) =>
      error.code === "callback-failed" ? showOnce(this, error.message, () => error) : console.error(error);
    redirection.serve = (world, options) => serving[serving.push(this.serve(world, options, report)) - 1];
    openings.opened = (save) => void this.saves.push(save);
    const roomKeeper = new RoomKeeper(this.keptRooms, this.warn);
    development.keeper = this.roomKeeper = roomKeeper;
    const before = SIGNALS.map((signal) => process.listeners(signal));
    try {
      await this.runner.import(this.entry);
    } finally {
      roomKeeper.isStarting = false;
      // The plugin closes the game at a signal, and the program's own listeners would pile up with each run.
      SIGNALS.forEach((signal, i) => {
        for (const listener of process.listeners(signal))
          if (!before[i].includes(listener)) process.off(signal, listener);
      });
    }
    await Promise.all(serving);
    const rooms = this.served.filter((each) => each instanceof Rooms);
    if (rooms.length > 0) roomKeeper.catchUp(rooms);
    if (!this.stopParking && !this.paths.includes(undefined)) this.refuseOtherPaths();
  }

  private async serve(world: Servable, options: ServeOptions, report: Report): Promise<Server> {
    const { path, origins, filters = [], datagrams, transport = "websocket" } = options;
    // A program that has been given a second server later on may want any path.
    this.stopRefusing?.();
    this.stopRefusing = undefined;
    if (!this.served.includes(world)) {
      const place = this.served.push(world) - 1;
      if (world instanceof World) {
        world.reportUnheard(report);
        if (world.savedParts.saving.keeper) world.savedParts.admissions.admitGuests();
        else this.keepers[place] = handOver(world.savedParts, this.kept[place], this.warn);
      } else if (world instanceof Rooms) {
        world.events.unheard = report;
        world.options.guests = true;
        await this.roomKeeper?.remake(world);
      }
    }
    // Other transports are not for browsers, and keep their own ports.
    const isForPages = transport === "websocket";
    const lags = !!(this.lag.lagMs || this.lag.jitterMs);
    const shared = {
      server: this.http,
      path,
      origins,
      filters: lags ? [...filters, lagging(this.lag)] : filters,
      datagrams: lags ? undefined : datagrams,
    };
    const stopParking = isForPages ? this.stopParking : undefined;
    if (stopParking) this.stopParking = undefined;
    stopParking?.();
    const server = await serveHere(world, isForPages ? shared : options);
    this.servers.push(server);
    if (isForPages) {
      this.paths.push(path);
      for (const upgrade of this.parked.splice(0)) this.http.emit("upgrade", ...upgrade);
    }
    return server;
  }

  private async stop(): Promise<void> {
    const closing = this.servers.splice(0).map((server) => server.close());
    this.stopRefusing?.();
    this.stopRefusing = undefined;
    this.paths = [];
    this.park();
    await Promise.all(closing);
    await Promise.all(this.saves.splice(0).map((save) => save.close()));
    if (this.keepers.length > 0) this.kept = this.keepers.map((keeper) => keeper?.kept);
    const keptRooms = this.roomKeeper?.finish();
    // A run that has served nothing, such as of a file in the middle of an edit, leaves them for the next.
    if (keptRooms && this.served.length > 0) this.keptRooms = keptRooms;
    development.keeper = this.roomKeeper = undefined;
    this.keepers = [];
    this.served = [];
    await this.runner?.close();
  }

  /** Vite would leave such a socket hanging. */
  private refuseOtherPaths(): void {
    this.stopRefusing = takeUpgrades(this.http, undefined, ({ url }, socket) => {
      this.warn(`A page has dialled ${JSON.stringify(url)}, but the game is served at ${this.paths.join(" and ")}`);
      socket.on("error", () => {}).end("HTTP/1.1 404 Not Found\r\n\r\n");
    });
  }

  private park(): void {
    this.stopParking ??= takeUpgrades(this.http, undefined, (request, socket, head) => {
      socket.on("error", () => {});
      this.parked.push([request, socket, head]);
    });
  }
}
