import { once } from "node:events";
import { type AddressInfo, createConnection, createServer, type Socket } from "node:net";
import { createServer as createTlsServer, type TlsOptions } from "node:tls";
import { onTestFinished } from "vitest";
import type { Redis } from "./redis-server.js";

/** A TCP proxy in front of a Redis, until the test ends. Set `target` to send new connections to another. */
export async function proxyTo(target: Redis, { host = "127.0.0.1", tls }: { host?: string; tls?: TlsOptions } = {}) {
  const pairs: { near: Socket; far: Socket; subscribes: boolean; silent: boolean }[] = [];
  const accept = (near: Socket): void => {
    const far = createConnection(Number(new URL(proxy.target.url).port), "127.0.0.1");
    const pair = { near, far, subscribes: false, silent: proxy.swallowing };
    pairs.push(pair);
    near.on("data", (bytes) => (pair.subscribes ||= /subscribe/i.test(String(bytes))));
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.setNoDelay().on("error", () => {});
      from.on("data", (bytes) => pair.silent || to.write(bytes));
      from.on("close", () => to.destroy());
    }
  };
  const server = tls ? createTlsServer(tls, accept) : createServer(accept);
  await once(server.listen(0, host), "listening");
  onTestFinished(() => {
    server.close();
    for (const { near } of pairs) near.destroy();
  });
  const { port } = server.address() as AddressInfo;
  const proxy = {
    target,
    port,
    url: `redis://${host.includes(":") ? `[${host}]` : host}:${port}`,
    /** Whether new connections are silent from the start. */
    swallowing: false,
    /** How many connections it has had, and has. */
    count: () => ({ all: pairs.length, open: pairs.filter(({ near }) => !near.destroyed).length }),
    /** Keeps the present connections open and passes nothing on, as a firewall that has forgotten them does. */
    silence(which: "both" | "commands" | "subscriber"): void {
      for (const pair of pairs) pair.silent ||= which === "both" || pair.subscribes === (which === "subscriber");
    },
  };
  return proxy;
}
