import { createServer, type RequestListener, type Server } from "node:http";
import { bind } from "../../node/bind.js";
import type { ServiceStatus } from "./admin.js";
import { printable } from "./printable.js";

export interface MetricsOptions {
  /** With 0 the system picks one. */
  port: number;
  /** Default: this machine only. The endpoint has no login. */
  host?: string;
}

export interface MetricsServer {
  port: number;
  close(): Promise<void>;
}

/** Prometheus's text format, in its base units. A name that ends in `_total` is a counter. */
function expose(status: ServiceStatus): string {
  const quote = (text: string): string => `"${printable(text).replace(/["\\]/g, "\\$&")}"`;
  const labels = `{service=${quote(status.name)},id=${quote(status.id)}}`;
  const metrics: [name: string, value: number, help: string][] = [
    ["uptime_seconds", status.uptimeSeconds, "Time since the service started."],
    ["load", status.load, "Cores that the process is using."],
    ["memory_bytes", status.memoryBytes, "Resident memory of the process."],
    ["tick_seconds", status.tickMs / 1000, "Mean length of recent ticks."],
    ["ticks_total", status.ticks, "Ticks of all worlds."],
    ["rooms", status.rooms, "Rooms in this service."],
    ["peers", status.peers, "Peers in all worlds."],
    ["draining", Number(status.draining), "1 while the service drains."],
    ["sent_bytes_total", status.bytesSent, "Bytes sent to peers."],
    ["received_bytes_total", status.bytesReceived, "Bytes received from peers."],
  ];
  return metrics
    .map(([short, value, help]) => {
      const name = `synchronisable_${short}`;
      const type = name.endsWith("_total") ? "counter" : "gauge";
      return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${name}${labels} ${value}\n`;
    })
    .join("");
}

export async function serveMetrics(options: MetricsOptions, read: () => ServiceStatus): Promise<MetricsServer> {
  const respond: RequestListener = (request, response) => {
    const found = request.url?.split("?")[0] === "/metrics";
    response.writeHead(found ? 200 : 404, { "Content-Type": "text/plain; version=0.0.4; charset=utf-8" });
    response.end(found ? expose(read()) : "The figures are at /metrics\n");
  };
  const servers: Server[] = [];
  const make = (): Server => servers[servers.push(createServer(respond)) - 1];
  const bound = await bind(make, options.port, options.host || "localhost");
  return {
    port: bound.address.port,
    close() {
      const closed = bound.close();
      for (const server of servers) server.closeAllConnections();
      return closed;
    },
  };
}
