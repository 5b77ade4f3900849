import type { Server as HttpServer } from "node:http";
import { resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { type ErrorPayload, normalizePath, type Plugin, type ViteDevServer } from "vite";
import { Rooms } from "../cluster/rooms/rooms.js";
import { checkKeys, checkOption, explain, SyncError } from "../errors.js";
import { SERVER_PATH } from "../inspect/report.js";
import { World } from "../server/world.js";
import { openings } from "../storage/openings.js";
import { DEVELOPMENT_FLAG } from "../util/development.js";
import { GameRunner } from "./game-runner.js";
import { answerInspector } from "./inspection.js";
import type { Lag } from "./lag.js";
import { SaveFiles } from "./save-files.js";

export type GameServerOptions = Lag;

/** An editor may empty a file and then write it, and Vite's watcher drops a second change within 50 ms. */
const SETTLE_MS = 60;
const RUN_FAILED = "The game's server code has failed. The last good code, if there is any, runs on.";

function overlayFor(error: unknown, heading: string): ErrorPayload {
  // The place of the mistake is in the game's own exception.
  const thrown = error instanceof SyncError && error.code === "callback-failed" ? error.cause : error;
  const { stack = "", id, frame, loc } = Object(thrown) as Partial<ErrorPayload["err"]>;
  // Compilers colour their messages for a terminal.
  const plain = (text = ""): string => stripVTControlCharacters(text);
  const message = `${heading}\n${plain(explain(error))}`;
  return {
    type: "error",
    err: { message, stack: plain(stack), id, frame: plain(frame), loc, plugin: "synchronisable" },
  };
}

/** Runs `entry`, the game's ordinary server program, inside Vite's development server and on its port, and reloads it at each edit. */
export function gameServer(entry: string, options: GameServerOptions = {}): Plugin {
  checkOption(typeof entry === "string", 'gameServer takes the path of the server\'s program, such as "src/server.ts"');
  checkKeys("gameServer", options, ["lagMs", "jitterMs"]);
  checkOption(
    Object.values(options).every((ms) => ms === undefined || (ms >= 0 && ms <= 10_000)),
    "lagMs and jitterMs are from 0 to 10,000",
  );
  let vite: ViteDevServer;
  let runner: GameRunner | undefined;
  let failure: ErrorPayload | undefined;
  /** Whether a file that the pages share with the server has changed since they were loaded. */
  let pagesAreStale = false;
  let reloading: Promise<void> = Promise.resolve();

  async function reload(): Promise<void> {
    const { logger } = vite.config;
    const startedAt = performance.now();
    try {
      const before = failure;
      await runner?.reload();
      logger.info(`game server ready in ${Math.round(performance.now() - startedAt)} ms`, { timestamp: true });
      // The new code may have thrown already.
      if (failure !== before) return;
      // An update, even an empty one, takes the overlay away.
      if (failure) vite.ws.send({ type: "update", updates: [] });
      failure = undefined;
    } catch (error) {
      show(error);
    }
  }

  function show(error: unknown, heading = RUN_FAILED): void {
    failure = overlayFor(error, heading);
    vite.config.logger.error(`${failure.err.message}\n${failure.err.frame || failure.err.stack}`, { timestamp: true });
    vite.ws.send(failure);
  }

  function showFault(error: unknown): void {
    show(error, "The game's server code has thrown, and runs on.");
  }

  function findWorld(roomID: string | null): World | undefined {
    for (const served of runner?.served ?? []) {
      const world = served instanceof Rooms ? served.get(roomID ?? "")?.world : served;
      if (world instanceof World) return world;
    }
    return undefined;
  }

  return {
    name: "synchronisable",
    // Vitest reads the same config file, and wants no game server.
    apply: (_config, { command, mode }) => command === "serve" && mode !== "test",
    // The game has to use this very copy of the package, even if that is linked from elsewhere.
    config: () => ({ ssr: { external: ["synchronisable"] } }),
    transformIndexHtml: () => [
      { tag: "script", children: `globalThis.${DEVELOPMENT_FLAG} = true;`, injectTo: "head-prepend" },
    ],

    configureServer(server) {
      const { httpServer, config, environments } = server;
      checkOption(!!httpServer, "gameServer needs Vite's own HTTP server, which middleware mode lacks");
      const file = normalizePath(resolve(config.root, entry));
      vite = server;
      const warn = (message: string): void => config.logger.warn(message, { timestamp: true });
      runner = new GameRunner(file, environments.ssr, httpServer as HttpServer, options, warn, showFault);
      // When Vite restarts, this comes after the old server has closed.
      httpServer.once("listening", () => (reloading = reloading.then(reload)));
      // Vite closes its server at SIGTERM but not at Ctrl-C, which would leave a save's last moment unstored, and its lease held.
      const close = (): void => void server.close().finally(() => process.exit(130));
      process.on("SIGINT", close);
      // The game runs in Vite's process, and a slip in a timer or a promise of its own must not end both.
      process.on("uncaughtException", showFault);
      httpServer.once("close", () =>
        setImmediate(() => process.off("SIGINT", close).off("uncaughtException", showFault)),
      );
      const saveFiles = new SaveFiles();
      openings.named = (name) => saveFiles.add(name);
      server.middlewares.use((request, response, next) =>
        saveFiles.isAskedFor(request.url ?? "") ? response.writeHead(403).end() : next(),
      );
      server.ws.on("vite:client:connect", (_data, client) => failure && client.send(failure));
      server.middlewares.use(SERVER_PATH, (request, response) => answerInspector(findWorld, request, response));
    },

    /** Vite waits for this before it reloads the pages, so they find the new server. It asks for the pages' environment first. */
    async hotUpdate({ file, type, modules, read }) {
      const { moduleGraph } = vite.environments.ssr;
      // A file that was missing is in no graph yet.
      if (!moduleGraph.getModulesByFile(file)?.size && !(failure && type === "create")) return undefined;
      if (this.environment.name !== "client") return [];
      await setTimeout(SETTLE_MS);
      // This waits for a file that is still empty. One that has gone is for the reload to report.
      await Promise.resolve(read()).catch(() => {});
      moduleGraph.onFileChange(file);
      pagesAreStale ||= modules.length > 0;
      reloading = reloading.then(reload);
      await reloading;
      // After a failure the pages go on with the last good code too. A hot update would leave a client with the old classes.
      if (pagesAreStale && !failure) vite.ws.send({ type: "full-reload" });
      pagesAreStale &&= !!failure;
      return [];
    },

    async closeBundle() {
      if (this.environment.name !== "client") return;
      await reloading;
      await runner?.close();
    },
  };
}
