#!/usr/bin/env node
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { checkOption, explain } from "../../errors.js";
import { redisStore } from "../store/redis-store.js";
import type { Store } from "../store/store.js";
import { drainService, readStatus, type ServiceStatus } from "./admin.js";
import { LEVELS, type LogLine, readLog } from "./log.js";
import { printable } from "./printable.js";
import { runSaves, SAVES_USAGE } from "./saves-command.js";

const USAGE = `Usage: synchronisable <command> [options]

  status            List the running services
  logs              Follow the log of every service
  drain <id>        Have a service take no new rooms, and exit when its last one ends

  --redis <url>     The cluster's Redis. Default: REDIS_URL
  --prefix <text>   The prefix that was given to redisStore, if any
  --json            status and logs: one JSON object a line
  --lines <count>   logs: how many earlier lines to start with. Default 50
  --no-follow       logs: print those and end

${SAVES_USAGE}`;

const POLL_MS = 250;
const BATCH = 1000;

/** Everything from the store passes through here, as any of it may hold a player's text. */
function print(line: string): void {
  console.log(printable(line));
}

function size(bytes: number): string {
  if (bytes < 1000) return `${Math.round(bytes)} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

const COLUMNS: Record<string, (status: ServiceStatus) => unknown> = {
  ID: ({ id }) => id,
  STATE: ({ draining }) => (draining ? "draining" : "up"),
  PROCESS: ({ hostname, pid }) => `${hostname}:${pid}`,
  LOAD: ({ load }) => `${Math.round(load * 100)}%`,
  MEMORY: ({ memoryBytes }) => size(memoryBytes),
  TICK: ({ tickMs }) => `${tickMs.toFixed(2)} ms`,
  ROOMS: ({ rooms }) => rooms,
  PEERS: ({ peers }) => peers,
  IN: ({ receivedPerSecond }) => `${size(receivedPerSecond)}/s`,
  OUT: ({ sentPerSecond }) => `${size(sentPerSecond)}/s`,
  URL: ({ url }) => url ?? "-",
};

function table(services: ServiceStatus[]): string[] {
  if (services.length === 0) return ["No services are running."];
  const columns = Object.entries(COLUMNS).map(([title, read]) => {
    const cells = [title, ...services.map((status) => printable(String(read(status))))];
    const width = Math.max(...cells.map(({ length }) => length));
    return cells.map((cell) => cell.padEnd(width));
  });
  return columns[0].map((_, row) =>
    columns
      .map((cells) => cells[row])
      .join("  ")
      .trimEnd(),
  );
}

function showLine({ time, level, name: _, service, msg, ...fields }: LogLine): string {
  const label = Object.entries(LEVELS).find(([, rank]) => rank === level)?.[0] ?? String(level);
  const rest = Object.keys(fields).length > 0 ? ` ${JSON.stringify(fields)}` : "";
  return `${new Date(time).toJSON()} ${label.toUpperCase().padEnd(5)} ${service} ${msg}${rest}`;
}

async function logs(store: Store, count: number, follow: boolean, show: (line: LogLine) => string): Promise<void> {
  let { lines, cursor } = await readLog(store, { count: Math.max(count, 1) });
  if (count === 0) lines = [];
  for (let failing = false; ; ) {
    for (const line of lines) print(show(line));
    if (!follow) return;
    if (lines.length < BATCH) await sleep(POLL_MS);
    try {
      ({ lines, cursor } = await readLog(store, { after: cursor, count: BATCH }));
      failing = false;
    } catch (error) {
      if (!failing) console.error(`${printable(explain(error))}. Waiting for it.`);
      failing = true;
      lines = [];
    }
  }
}

async function main(): Promise<void> {
  const words = process.argv.slice(2);
  if (words[0] === "saves" && !words.includes("--help")) return runSaves(words.slice(1), print);
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      redis: { type: "string" },
      prefix: { type: "string" },
      json: { type: "boolean" },
      lines: { type: "string", default: "50" },
      "no-follow": { type: "boolean" },
      help: { type: "boolean", short: "h" },
    },
  });
  const [command, ...operands] = positionals;
  if (values.help || !command) return console.log(USAGE);
  checkOption(["status", "logs", "drain"].includes(command), `There is no command "${command}": see --help`);
  checkOption(
    operands.length === Number(command === "drain"),
    "drain takes a service's ID, and the others take nothing",
  );
  checkOption(/^\d{1,9}$/.test(values.lines), "--lines takes a whole number");
  const url = values.redis ?? process.env.REDIS_URL;
  checkOption(!!url, "Say which Redis the cluster uses, with --redis or REDIS_URL");
  const store = redisStore(url, { prefix: values.prefix });
  const json = (value: object): string => JSON.stringify(value);
  try {
    if (command === "logs") {
      await logs(store, Number(values.lines), !values["no-follow"], values.json ? json : showLine);
    } else if (command === "drain") {
      const { id, rooms, peers } = await drainService(operands[0], store);
      print(`${id} is draining. Rooms: ${rooms}, peers: ${peers}.`);
    } else {
      const services = await readStatus(store);
      for (const line of values.json ? services.map(json) : table(services)) print(line);
    }
  } finally {
    await store.close();
  }
}

// As when piped into `head`.
process.stdout.on("error", () => process.exit());
main().catch((error) => {
  for (const line of explain(error).split("\n")) console.error(printable(line));
  process.exitCode = 1;
});
