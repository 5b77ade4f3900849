import { checkKeys, checkOption } from "../../errors.js";
import type { ServeOptions } from "../../node/index.js";
import type { Servable } from "../../server/host.js";
import { World } from "../../server/world.js";
import type { Clock } from "../../util/clock.js";
import { LEVELS, type Logger, type LogLevel } from "../ops/log.js";
import type { MetricsOptions } from "../ops/metrics.js";
import { Rooms } from "../rooms/rooms.js";
import type { Store } from "../store/store.js";
import type { Service } from "./service.js";

export interface ServiceOptions {
  /** Instances that do the same job share a name. */
  name: string;
  /** Default: the one given to its `Rooms`, or else one in memory that the services of this process share. */
  store?: Store;
  /** A `World` or `Rooms`. Without one, the service has no port. */
  serve?: Servable;
  /** Default: a free one. */
  port?: number;
  /** Default: this machine only. */
  host?: string;
  /** The other options of `serve`. */
  listen?: ServeOptions;
  /** Where others reach it. Default: the address that it listens on. */
  publicUrl?: string;
  /** What has no `authenticate` admits only members of the cluster, unless this is set. */
  public?: boolean;
  /** Runs before it listens or registers. If it throws, so does `startService`. */
  init?(service: Service): unknown;
  /** Runs every `updateMs`, but never while its last promise is pending. `dt` is the seconds since it last ran. */
  update?(dt: number, service: Service): unknown;
  /** Default 100. */
  updateMs?: number;
  /** Runs when its port has closed, while it can still log and send. */
  release?(service: Service): unknown;
  /** How long a drain may take before it stops anyway. Default: no limit. */
  drainMs?: number;
  /** Whether it answers signals, and ends the process after a signal or the `drain` command. Default true. */
  manageProcess?: boolean;
  /** Makes it the one whose time the others follow. */
  keepsTime?: boolean;
  /** Gets each line of `log` as well. */
  logger?: Logger;
  /** Default `"info"`. */
  logLevel?: LogLevel;
  /** Opens a Prometheus endpoint. */
  metrics?: MetricsOptions;
  /** If its process dies, it is gone from every list within this long. Default 6,000. */
  leaseMs?: number;
  clock?: Clock;
}

const KEYS = `name store serve port host listen publicUrl public init update updateMs release drainMs manageProcess
  keepsTime logger logLevel metrics leaseMs clock`;

export function checkServiceOptions(options: ServiceOptions): void {
  checkKeys("startService", options, KEYS.split(/\s+/));
  const { name, serve, publicUrl, metrics, logLevel = "info", updateMs = 1, leaseMs = 1, drainMs = 0 } = options;
  checkOption(
    typeof name === "string" && /^[\w.-]{1,64}$/.test(name),
    "A service's name is 1 to 64 letters, digits, dots, dashes and underscores",
  );
  checkOption(!serve || serve instanceof World || serve instanceof Rooms, "serve takes a World or Rooms");
  checkOption(
    !!serve || (options.port ?? options.host ?? options.listen ?? publicUrl) === undefined,
    "port, host, listen and publicUrl need something to serve",
  );
  checkOption(
    publicUrl === undefined || URL.canParse(publicUrl),
    "publicUrl must be a URL, such as wss://a.example.com",
  );
  checkOption(typeof (options.public ?? false) === "boolean", "public is true or false");
  checkOption(Object.hasOwn(LEVELS, logLevel), `logLevel is one of ${Object.keys(LEVELS).join(", ")}`);
  checkOption(updateMs > 0 && leaseMs > 0 && drainMs >= 0, "updateMs and leaseMs are above 0, and drainMs at least 0");
  for (const hook of ["init", "update", "release"] as const) {
    checkOption(options[hook] === undefined || typeof options[hook] === "function", `${hook} must be a function`);
  }
  if (metrics === undefined) return;
  checkKeys("metrics", metrics, ["port", "host"]);
  checkOption(Number.isInteger(metrics.port), "metrics needs a port");
}
