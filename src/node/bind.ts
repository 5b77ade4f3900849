import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { checkOption, explain, SyncError } from "../errors.js";

/** How often the system is asked for a port that is free on both loopback addresses. */
const PICKS = 10;
/** Any other failure to bind ::1 means that the machine has no IPv6. Windows says EACCES of a port held exclusively. */
const TAKEN = ["EADDRINUSE", "EACCES"];

export interface Bound {
  readonly address: AddressInfo;
  /** Takes no more sockets, and resolves when those that it took are gone. */
  close(): Promise<void>;
}

/** Node takes an empty host to mean every interface. */
export function checkHost(host: string): void {
  checkOption(typeof host === "string" && host !== "", 'host must be a name or an address, such as "0.0.0.0"');
}

/** Listens with the servers that `make` gives. Clients may take "localhost" for either loopback address, so it holds both. */
export async function bind(make: () => Server, port: number, host: string): Promise<Bound> {
  const open = async (port: number, host: string): Promise<Server> => {
    const server = make();
    await once(server.listen(port, host), "listening");
    return server;
  };
  const failed = (cause: unknown): never => {
    throw new SyncError("listen-failed", `Could not listen on ${host}:${port}: ${explain(cause)}`, { cause });
  };
  for (let pick = 1; ; pick++) {
    const servers = [await open(port, host === "localhost" ? "127.0.0.1" : host).catch(failed)];
    const address = servers[0].address() as AddressInfo;
    const close = async (): Promise<void> => {
      await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
    };
    try {
      if (host === "localhost") servers.push(await open(address.port, "::1"));
    } catch (cause) {
      if (TAKEN.includes((cause as NodeJS.ErrnoException).code ?? "")) {
        void close();
        if (port === 0 && pick < PICKS) continue;
        failed(cause);
      }
    }
    return { address, close };
  }
}
