import type { Socket } from "node:net";
import { CLOSE_MS, type ListenerConfig } from "./transport.js";

/** The same for a TCP socket and the TLS socket on top of it, which Node does not relate in public. */
const keyOf = (socket: Socket): string => `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;

/** A listener's sockets. Strangers, which are not links yet, are bounded in time and in number. */
export class Sockets {
  /** Oldest first. */
  private readonly strangers = new Map<string, { socket: Socket; timer: NodeJS.Timeout }>();
  private readonly links = new Map<Socket, Promise<void>>();

  constructor(private readonly config: Pick<ListenerConfig, "strangerMs" | "strangers">) {}

  arrive(socket: Socket): void {
    const key = keyOf(socket);
    this.dismiss(key);
    // Were the newest refused instead, idle sockets could keep every player out.
    if (this.strangers.size >= this.config.strangers) this.dismiss(this.strangers.keys().next().value as string);
    this.strangers.set(key, { socket, timer: setTimeout(() => this.dismiss(key), this.config.strangerMs) });
    socket.on("error", () => {});
    socket.once("close", () => this.strangers.get(key)?.socket === socket && this.release(key));
  }

  /** Resolves when the socket is gone. */
  admit(socket: Socket): Promise<void> {
    this.release(keyOf(socket));
    const closed = new Promise<void>((resolve) => {
      if (socket.closed) resolve();
      else socket.once("close", () => resolve());
    });
    this.links.set(socket, closed);
    return closed.then(() => void this.links.delete(socket));
  }

  dismissStrangers(): void {
    for (const key of this.strangers.keys()) this.dismiss(key);
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => {
      for (const socket of this.links.keys()) socket.destroy();
    }, CLOSE_MS);
    await Promise.all(this.links.values());
    clearTimeout(timer);
  }

  private dismiss(key: string): void {
    this.strangers.get(key)?.socket.destroy();
    this.release(key);
  }

  private release(key: string): void {
    clearTimeout(this.strangers.get(key)?.timer);
    this.strangers.delete(key);
  }
}
