import { type Clock, systemClock } from "../../util/clock.js";

export interface StreamLine {
  id: string;
  text: string;
}

/**
 * What the processes of a cluster share. Everything in it expires or is capped, and can be rebuilt by those who put it
 * there, so losing it loses nothing for good. A store that cannot be reached rejects quickly, with `store-unavailable`.
 * Calls take effect in the order in which they were made.
 */
export interface Store {
  /** Changes whenever the contents may have been lost. */
  readonly generation: number;
  set(key: string, value: string, expiresMs: number): Promise<void>;
  get(key: string): Promise<string | undefined>;
  /** Gets and removes. Of several that race for a value, one has it. */
  take(key: string): Promise<string | undefined>;
  /** A table is a set of expiring values that can be listed. */
  register(table: string, key: string, value: string, expiresMs: number): Promise<void>;
  unregister(table: string, key: string): Promise<void>;
  list(table: string): Promise<Map<string, string>>;
  /** Resolves with how many connections to the store were listening: 0 means that nobody heard. */
  publish(channel: string, text: string): Promise<number>;
  subscribe(channel: string, listener: (text: string) => void): Promise<() => void>;
  /** Adds to a stream that keeps about its last `cap` lines. */
  append(stream: string, lines: string[], cap: number): Promise<void>;
  /** Up to `count` lines after the one with that ID, or without it, the last `count`. */
  read(stream: string, after: string | undefined, count: number): Promise<StreamLine[]>;
  close(): Promise<void>;
}

/** Joins the parts of a key so that no text in one, such as a player's name, can pass for another key. */
export function keyOf(...parts: (string | number)[]): string {
  // JSON escapes lone surrogates, which a URI cannot hold.
  const escaped = (text: string): string => encodeURIComponent(JSON.stringify(text).slice(1, -1));
  return parts.map((part) => (typeof part === "number" ? `#${part}` : escaped(part))).join(":");
}

/** Values that expire. Dead ones are cleared as new ones come, so it needs no timer. */
class Expiring {
  private readonly values = new Map<string, { value: string; until: number }>();
  private sweepAt = 64;

  constructor(private readonly clock: Clock) {}

  /** Dead ones included. */
  get size(): number {
    return this.values.size;
  }

  set(key: string, value: string, expiresMs: number): void {
    this.values.set(key, { value, until: this.clock.now() + expiresMs });
    if (this.values.size > this.sweepAt) this.sweepAt = 2 * this.all().size + 64;
  }

  get(key: string): string | undefined {
    const found = this.values.get(key);
    if (found && found.until > this.clock.now()) return found.value;
    this.values.delete(key);
    return undefined;
  }

  take(key: string): string | undefined {
    const value = this.get(key);
    this.values.delete(key);
    return value;
  }

  all(): Map<string, string> {
    const live = [...this.values].filter(([key]) => this.get(key) !== undefined);
    return new Map(live.map(([key, { value }]) => [key, value]));
  }
}

/** A store inside this process. Give one to several `Rooms` or services to run a whole cluster in one. */
export function memoryStore({ clock = systemClock }: { clock?: Clock } = {}): Store {
  const values = new Expiring(clock);
  const tables = new Map<string, Expiring>();
  const channels = new Map<string, Set<(text: string) => void>>();
  const streams = new Map<string, StreamLine[]>();
  let lastLine = 0;
  return {
    generation: 0,
    set: async (key, value, expiresMs) => values.set(key, value, expiresMs),
    get: async (key) => values.get(key),
    take: async (key) => values.take(key),
    async register(table, key, value, expiresMs) {
      const rows = tables.get(table) ?? new Expiring(clock);
      tables.set(table, rows);
      rows.set(key, value, expiresMs);
    },
    async unregister(table, key) {
      const rows = tables.get(table);
      rows?.take(key);
      if (rows?.size === 0) tables.delete(table);
    },
    list: async (table) => tables.get(table)?.all() ?? new Map(),
    async publish(channel, text) {
      const listeners = [...(channels.get(channel) ?? [])];
      // Never from inside the call, as over a network it could not be.
      await null;
      for (const listener of listeners) listener(text);
      return Math.min(listeners.length, 1);
    },
    async subscribe(channel, listener) {
      const listeners = channels.get(channel) ?? new Set();
      const heard = (text: string): void => (listeners.has(heard) ? listener(text) : undefined);
      channels.set(channel, listeners.add(heard));
      return () => {
        if (listeners.delete(heard) && listeners.size === 0) channels.delete(channel);
      };
    },
    async append(stream, lines, cap) {
      const all = [...(streams.get(stream) ?? []), ...lines.map((text) => ({ id: String(++lastLine), text }))];
      streams.set(stream, all.slice(-cap));
    },
    async read(stream, after, count) {
      const lines = (count > 0 && streams.get(stream)) || [];
      return after === undefined ? lines.slice(-count) : lines.filter(({ id }) => +id > +after).slice(0, count);
    },
    close: async () => {},
  };
}

let shared: Store | undefined;

/** The store of the services that are given none, so that those of one process find each other. */
export function processStore(): Store {
  shared ??= memoryStore();
  return shared;
}
