import type { Server as HttpServer, IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { checkOption } from "../../errors.js";
import { SUBPROTOCOL } from "../../transport/link.js";
import { answer, NO_SUCH_PATH } from "./http.js";

type Upgrade = (request: IncomingMessage, socket: Socket, head: Buffer) => void;

/** Divides an HTTP server's upgrades between its games and whatever else listens for them. */
class Upgrades {
  /** By path. `undefined` is every path. */
  private readonly games = new Map<string | undefined, Upgrade>();

  constructor(private readonly server: HttpServer) {
    // Every listener hears an event, and `ws` answers upgrades that are not its own. So a game's are never emitted.
    const emit = server.emit.bind(server) as (name: string, ...values: unknown[]) => boolean;
    server.emit = (name: string, ...values: unknown[]): boolean => {
      const game = name === "upgrade" && this.gameFor(values[0] as IncomingMessage);
      if (!game) return emit(name, ...values);
      game(...(values as Parameters<Upgrade>));
      return true;
    };
  }

  add(path: string | undefined, game: Upgrade): () => void {
    const { games, server } = this;
    checkOption(!games.has(path), `This server already serves a game at ${path ?? "every path"}`);
    if (games.size === 0) server.on("upgrade", this.unclaimed);
    games.set(path, game);
    return () => {
      games.delete(path);
      if (games.size === 0) server.off("upgrade", this.unclaimed);
    };
  }

  private get alone(): boolean {
    return this.server.listenerCount("upgrade") === 1;
  }

  private gameFor({ url, headers }: IncomingMessage): Upgrade | undefined {
    const atPath = this.games.get(url?.split("?")[0]);
    const protocol = headers["sec-websocket-protocol"];
    if (protocol === SUBPROTOCOL || this.alone) return atPath ?? this.games.get(undefined);
    return protocol === undefined ? atPath : undefined;
  }

  /** Node upgrades nothing unless there is a listener. This one keeps a request that nobody wants from hanging. */
  private readonly unclaimed: Upgrade = (_request, socket) => {
    if (this.alone) answer(socket, "404 Not Found", NO_SUCH_PATH);
  };
}

const byServer = new WeakMap<HttpServer, Upgrades>();

/** Gives `game` the upgrades that are meant for it. Returns the function that stops that. */
export function takeUpgrades(server: HttpServer, path: string | undefined, game: Upgrade): () => void {
  const upgrades = byServer.get(server) ?? new Upgrades(server);
  byServer.set(server, upgrades);
  return upgrades.add(path, game);
}
