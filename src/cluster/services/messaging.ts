import { checkKeys, checkOption, explain, guard, SyncError } from "../../errors.js";
import type { RequestOptions } from "../../schema/decorators/message.js";
import type { Identity } from "../../schema/synchronisable.js";
import type { Peer } from "../../server/peer.js";
import { siteOf } from "../rooms/local-rooms.js";
import type { Room } from "../rooms/room.js";
import { isSavedID } from "../rooms/saved-rooms.js";
import type { Membership } from "../store/lease.js";
import type { ProcessRpc } from "../store/process-rpc.js";
import { keyOf } from "../store/store.js";
import type { Discovery } from "./discovery.js";
import type { Hosted } from "./hosted.js";

/** A player by what `identify` returns, a room by its ID, or a service by its name or ID. */
export type Recipient = { player: string | number } | { room: string } | { service: string };

export interface Delivery {
  /** The service that sent it. */
  from: { id: string; name: string };
  /** Set when it is for a player. */
  peer?: Peer;
  /** Set when it is for a room, or for a player in one. */
  room?: Room;
}

/** Messages and requests, as JSON, to whichever process has the recipient. Each is handled once at most. */
export interface Agents {
  /** Sets the one handler of a topic. What it returns is the reply. Returns the function that removes it. */
  handle<Body = unknown>(topic: string, handler: (body: Body, delivery: Delivery) => unknown): () => void;
  /** Resolves when a handler has been given it. */
  send(to: Recipient, topic: string, body?: unknown): Promise<void>;
  /** `timeoutMs` is 3,000 by default. */
  request<Reply = unknown>(to: Recipient, topic: string, body?: unknown, options?: RequestOptions): Promise<Reply>;
  /** Sends to every instance of a service, this one included, and resolves with how many had a handler for it. */
  broadcast(name: string, topic: string, body?: unknown): Promise<number>;
}

interface Letter {
  to: Recipient;
  topic: string;
  body: unknown;
  from: Delivery["from"];
  wantsReply: boolean;
}

/** Null when the recipient is not there. `lost` is a handler's own `unreachable`, which must not pass for that. */
type Receipt = { reply?: unknown; lost?: string } | null;

/** Where a player was last seated. It is only a hint: when it is wrong or lost, every process is asked. */
const HINT_MS = 60 * 60 * 1000;

function checkRecipient(to: Recipient): void {
  checkKeys("A recipient", to, ["player", "room", "service"]);
  const [name, ...more] = Object.values(to);
  checkOption(
    more.length === 0 && (typeof name === "string" || ("player" in to && Number.isFinite(name))),
    "A recipient is { player }, { room } or { service }",
  );
}

function checkBody(topic: string, body: unknown): void {
  try {
    JSON.stringify(body);
  } catch (cause) {
    throw new SyncError("wrong-type", `The body of ${JSON.stringify(topic)} is not JSON: ${explain(cause)}`, { cause });
  }
}

export class AgentRouter implements Agents {
  private readonly handlers = new Map<string, (body: never, delivery: Delivery) => unknown>();

  constructor(
    private readonly membership: Membership,
    private readonly discovery: Discovery,
    private readonly rpc: ProcessRpc,
    private readonly hosted: Hosted,
    private readonly from: Delivery["from"],
  ) {
    rpc.handle("letter", (letter: Letter) => this.receive(letter));
    rpc.handle("has", (player: Identity) => !!hosted.find(player));
    hosted.seated = (player) => this.hint(player, from.id);
  }

  handle<Body>(topic: string, handler: (body: Body, delivery: Delivery) => unknown): () => void {
    checkOption(typeof topic === "string" && typeof handler === "function", "handle takes a topic and a function");
    if (this.handlers.has(topic)) throw new SyncError("already-handled", `"${topic}" has a handler already`);
    this.handlers.set(topic, handler);
    return () => void (this.handlers.get(topic) === handler && this.handlers.delete(topic));
  }

  async send(to: Recipient, topic: string, body?: unknown): Promise<void> {
    await this.deliver({ to, topic, body, from: this.from, wantsReply: false });
  }

  async request<Reply>(to: Recipient, topic: string, body?: unknown, options: RequestOptions = {}): Promise<Reply> {
    checkKeys("request", options, ["timeoutMs"]);
    return (await this.deliver({ to, topic, body, from: this.from, wantsReply: true }, options.timeoutMs)) as Reply;
  }

  async broadcast(name: string, topic: string, body?: unknown): Promise<number> {
    checkRecipient({ service: name });
    checkBody(topic, body);
    const instances = await this.discovery.search(() => this.discovery.all(name));
    const outcomes = await Promise.allSettled(instances.map(({ id }) => this.send({ service: id }, topic, body)));
    const failures = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
    const outage = failures.find(({ code }) => code === "store-unavailable");
    if (outage) throw outage;
    return outcomes.length - failures.length;
  }

  private async deliver(letter: Letter, timeoutMs?: number): Promise<unknown> {
    checkRecipient(letter.to);
    checkBody(letter.topic, letter.body);
    for await (const id of this.candidates(letter.to)) {
      // The next is tried only when this one certainly has not run it, so never after a timeout.
      const receipt = await this.rpc.request<Receipt>(id, "letter", letter, timeoutMs).catch((error: SyncError) => {
        if (error.code === "unreachable") return null;
        throw error;
      });
      if (receipt?.lost !== undefined) throw new SyncError("unreachable", receipt.lost);
      if (receipt) return receipt.reply;
    }
    const [[kind, name]] = Object.entries(letter.to);
    throw new SyncError("unreachable", `No running process has the ${kind} ${JSON.stringify(name)}`);
  }

  private async *candidates(to: Recipient): AsyncGenerator<string> {
    const { discovery } = this;
    if ("player" in to) {
      const hinted = await this.membership.store.get(keyOf("player", to.player));
      if (hinted) yield hinted;
      const found = await this.locate(to.player);
      if (found) yield found;
      return;
    }
    if ("room" in to && isSavedID(to.room)) {
      // Its ID does not say where it is. The directory may, if this process has one.
      const likely = this.hosted.rooms?.localRooms.directory.siteWith(to.room);
      const rows = await discovery.search(() => discovery.all().filter(({ site }) => site));
      yield* rows.sort((a, b) => Number(b.site === likely) - Number(a.site === likely)).map(({ id }) => id);
      return;
    }
    const rows = await discovery.search(() =>
      "room" in to ? discovery.all().filter(({ site }) => site === siteOf(to.room)) : discovery.available(to.service),
    );
    yield* rows.map(({ id }) => id);
  }

  private async locate(player: Identity): Promise<string | undefined> {
    const asked = this.discovery
      .all()
      .filter(({ url }) => url)
      .map(async ({ id }) => ((await this.rpc.request(id, "has", player)) ? id : Promise.reject()));
    const id = await Promise.any(asked).catch(() => undefined);
    if (id) this.hint(player, id);
    return id;
  }

  private hint(player: Identity, id: string): void {
    this.membership.store.set(keyOf("player", player), id, HINT_MS).catch(() => {});
  }

  private async receive({ to, topic, body, from, wantsReply }: Letter): Promise<Receipt> {
    const room = "room" in to ? this.hosted.rooms?.get(to.room) : undefined;
    const place = "player" in to ? this.hosted.find(to.player) : "room" in to ? room?.world && { room } : {};
    if (!place) return null;
    const handler = this.handlers.get(topic);
    if (!handler) throw new SyncError("no-handler", `"${this.from.name}" has no handler of ${JSON.stringify(topic)}`);
    const run = (): unknown => handler(body as never, { from, ...place });
    if (!wantsReply) {
      guard(this.membership.report, `The handler of ${JSON.stringify(topic)}`, run);
      return {};
    }
    try {
      return { reply: await run() };
    } catch (error) {
      if (error instanceof SyncError && error.code === "unreachable") return { lost: error.message };
      throw error;
    }
  }
}
