interface Managed {
  drain(): Promise<void>;
  stop(): Promise<void>;
}

/** The services that answer for this process. They share one listener for each signal. */
const services = new Set<Managed>();
let terminating = false;

function onSignal(signal: NodeJS.Signals): void {
  const gently = signal === "SIGTERM" && !terminating;
  terminating = true;
  // After this, another signal ends the process the usual way, even if `release` hangs.
  if (!gently) listen("off");
  for (const service of services) void exitAfter(gently ? service.drain() : service.stop());
}

function listen(method: "on" | "off"): void {
  for (const signal of ["SIGTERM", "SIGINT"]) process[method](signal, onSignal);
}

/** SIGTERM drains it. SIGINT, or a second SIGTERM, stops it. Returns the function to call when it has stopped. */
export function manage(service: Managed): () => void {
  if (services.size === 0) listen("on");
  services.add(service);
  return () => {
    if (services.delete(service) && services.size === 0) listen("off");
  };
}

/** Ends the process once its last service has stopped, whatever timers the game has left. */
export async function exitAfter(stopped: Promise<void>): Promise<void> {
  await stopped;
  // Those who await `stopped` go first, and what they print gets out.
  if (services.size === 0) setImmediate(() => process.stdout.write("", () => process.exit()));
}
