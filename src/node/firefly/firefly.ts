import { createServer, type Server, type Socket } from "node:net";
import { checkKeys, checkOption, explain, SyncError } from "../../errors.js";
import { type Clock, soon, systemClock } from "../../util/clock.js";
import { Events } from "../../util/events.js";
import { bind, checkHost } from "../bind.js";
import { type FireflyCommand, type FireflyConnection, type FireflyHost, FireflySocket } from "./connection.js";
import { type FireflyLimits, settleFireflyLimits } from "./limits.js";
import { checkCommand, FireflyPackets, type FireflyPayload } from "./packets.js";
import { FireflyMeter, type FireflyStats } from "./stats.js";

export type { FireflyCommand, FireflyConnection, FireflyLimits, FireflyPayload, FireflyStats };

export interface FireflyOptions {
  /** Default 8080. With 0 the system picks one. */
  port?: number;
  /** Default: this machine only. `"0.0.0.0"` opens it to others. */
  host?: string;
  /** Four magic bytes, the protocol version and the server version. Default: all zeros. */
  header?: readonly number[];
  commands?: Record<number, FireflyCommand>;
  limits?: Partial<FireflyLimits>;
  clock?: Clock;
}

export interface FireflyEvents {
  connect(connection: FireflyConnection): unknown;
  disconnect(connection: FireflyConnection, reason: SyncError): unknown;
  error(error: SyncError): unknown;
}

export interface FireflyServer {
  readonly port: number;
  readonly connections: ReadonlySet<FireflyConnection>;
  /** The sums over all connections, past ones included, and how many are open now. */
  readonly stats: FireflyStats & { peers: number };
  takeStats(): FireflyStats & { peers: number };
  on<Name extends keyof FireflyEvents>(name: Name, listener: FireflyEvents[Name]): () => void;
  /** Sends one packet to each of `to`, or to everyone. */
  push(command: number, payload?: FireflyPayload, to?: Iterable<FireflyConnection>): void;
  /** Disconnects everyone, and resolves when every socket is closed. */
  close(): Promise<void>;
}

/** Idle clients may stay, so it is left to TCP to notice those that have vanished. */
const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };

function tableOf(commands: Record<number, FireflyCommand>): Map<number, FireflyCommand> {
  checkOption(
    typeof commands === "object" && commands !== null && !(Symbol.iterator in commands),
    "commands must be an object such as { 1: (payload) => payload }",
  );
  const table = new Map<number, FireflyCommand>();
  for (const [key, handler] of Object.entries(commands)) {
    checkCommand(/^\d+$/.test(key) ? Number(key) : Number.NaN, `"${key}"`);
    checkOption(typeof handler === "function", `Command ${key} must be a function`);
    table.set(Number(key), handler);
  }
  return table;
}

/** Answers native clients of the Firefly game server over TCP. */
export async function serveFirefly(options: FireflyOptions = {}): Promise<FireflyServer> {
  checkKeys("serveFirefly", options, ["port", "host", "header", "commands", "limits", "clock"]);
  const { port = 8080, host = "localhost", header = [0, 0, 0, 0, 0, 0], commands = {}, clock = systemClock } = options;
  checkHost(host);
  const limits = settleFireflyLimits(options.limits);
  const packets = new FireflyPackets(header, limits.messageBytes);
  const events = new Events<FireflyEvents>(["connect", "disconnect", "error"]);
  const meter = new FireflyMeter(clock);
  const connections = new Set<FireflySocket>();
  const shared: FireflyHost = {
    commands: tableOf(commands),
    packets,
    limits,
    clock,
    meter,
    report: events.report,
    ended(connection, reason) {
      connections.delete(connection);
      // A push can close its receiver. A listener run inside it could push again, out of order and ever deeper.
      soon(() => events.emit("disconnect", connection, reason));
    },
  };

  let lastID = 0;
  // Counted here, as `maxConnections` would count each loopback address by itself.
  let sockets = 0;
  const accept = (socket: Socket): void => {
    if (sockets >= limits.peers) return void socket.destroy();
    sockets++;
    socket.once("close", () => sockets--);
    const connection = new FireflySocket(++lastID, socket, shared);
    connections.add(connection);
    events.emit("connect", connection);
  };
  const report = (cause: Error): void =>
    events.report(new SyncError("listen-failed", `Could not accept a client: ${explain(cause)}`, { cause }));
  const make = (): Server => {
    const listener = createServer(SOCKET_OPTIONS, accept);
    return listener.once("listening", () => listener.on("error", report));
  };
  const bound = await bind(make, port, host);

  let closing: Promise<void> | undefined;
  return {
    port: bound.address.port,
    connections,
    get stats() {
      return { ...meter.total(), peers: connections.size };
    },
    takeStats: () => ({ ...meter.take(), peers: connections.size }),
    on: (name, callback) => events.on(name, callback),
    push(command, payload = "", to = connections) {
      const packet = packets.write(command, payload);
      const targets = typeof to?.[Symbol.iterator] === "function" ? [...to] : null;
      checkOption(
        !!targets?.every((target) => target instanceof FireflySocket),
        "push takes its connections in an array or a set",
      );
      for (const target of targets as FireflySocket[]) if (connections.has(target)) target.send(packet);
    },
    close() {
      closing ??= bound.close();
      const reason = new SyncError("server-closed", "The server is shutting down");
      for (const connection of connections) connection.end(reason);
      return closing;
    },
  };
}
