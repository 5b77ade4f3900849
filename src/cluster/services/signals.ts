interface Managed {
  drain(): Promise<void>;
  stop(): Promise<void>;
}

/** npm and tsx pass on a signal that the whole process group has had, so it arrives twice. */
const REPEAT_MS = 1000;

/** The services that answer for this process. They share one listener for each signal. */
const services = new Set<Managed>();
const recent = new Set<NodeJS.Signals>();
let state: "running" | "draining" | "stopping" = "running";
let listening = false;

function onSignal(signal: NodeJS.Signals): void {
  if (recent.has(signal)) return;
  recent.add(signal);
  const forget = (): void => {
    recent.delete(signal);
    listen();
  };
  // After waiting signals have been read, as the process may have been busy since the first.
  setTimeout(() => setImmediate(forget), REPEAT_MS).unref();
  state = signal === "SIGTERM" && state === "running" ? "draining" : "stopping";
  for (const service of services) void exitAfter(state === "draining" ? service.drain() : service.stop());
}

/** Once it is stopping and no repeat is due, another signal ends the process the usual way, even if `release` hangs. */
function listen(): void {
  const wanted = recent.size > 0 || (services.size > 0 && state !== "stopping");
  if (wanted === listening) return;
  listening = wanted;
  for (const signal of ["SIGTERM", "SIGINT"]) process[wanted ? "on" : "off"](signal, onSignal);
}

/** SIGTERM drains it. SIGINT, or a later SIGTERM, stops it. Returns the function to call when it has stopped. */
export function manage(service: Managed): () => void {
  services.add(service);
  listen();
  return () => {
    services.delete(service);
    listen();
  };
}

/** Ends the process once its last service has stopped, whatever timers the game has left. */
export async function exitAfter(stopped: Promise<void>): Promise<void> {
  await stopped;
  // Those who await `stopped` go first, and what they print gets out.
  if (services.size === 0) setImmediate(() => process.stdout.write("", () => process.exit()));
}
