import { collectRefs } from "../../codec/snapshot.js";
import { malformed } from "../../errors.js";
import { Handlers } from "../../protocol/handlers.js";
import { ASK, type Post } from "../../protocol/message.js";
import { Rejection } from "../../protocol/pending-requests.js";
import { toClient } from "../../schema/direction.js";
import type { Engine } from "../engine.js";
import { Spawns } from "../ownership/client-spawns.js";
import type { Peer } from "../peer.js";
import type { Connection } from "../peers/session.js";
import type { Entry } from "../state/server-object.js";

/** Runs what peers ask of a world, and hands their answers to whoever asked. */
export class Requests {
  readonly handlers: Handlers;
  readonly spawns: Spawns;

  constructor(private readonly engine: Engine) {
    this.handlers = new Handlers(engine.registry, engine.problems.report);
    this.spawns = new Spawns(engine);
  }

  apply({ peer, exchange, meter }: Connection, post: Post): void {
    const { incoming } = this.engine;
    const { label, parameters, returns, direction } = post.procedure;
    meter.traffic.messagesReceived++;
    if (post.kind !== ASK) {
      exchange.settle(post, (result) => incoming.value(peer, label, returns, result));
      return;
    }
    if (direction === toClient) malformed(`a call of ${label}, which only the server calls`);
    const values = post.values.map((value, i) => incoming.value(peer, label, parameters[i], value));
    exchange.handle(post, () => {
      const ids = post.values.reduce(
        (found: number[], value) => collectRefs(value, found),
        post.objectID ? [post.objectID] : [],
      );
      if (ids.length === 0) return this.run(peer, post, values);
      const handOut = (): void => this.handOut(peer, ids);
      handOut();
      const result = this.run(peer, post, values);
      // An async handler changes them later.
      if (result instanceof Promise) result.then(handOut, handOut);
      return result;
    });
  }

  /** What a handler does to the objects that a post names arrives together, and no later than its answer. */
  private handOut(peer: Peer, ids: number[]): void {
    const { incoming, objects } = this.engine;
    for (const id of ids) {
      const entry = incoming.visibleEntry(peer, id);
      if (entry) peer.connection.mailbag.urgent.add(objects.handOut(entry).objectID);
    }
  }

  private run(peer: Peer, post: Post, values: unknown[]): unknown {
    const { procedure } = post;
    if (procedure.kind === "message") return this.handlers.run(procedure, values[0], peer);
    if (procedure.kind === "spawn") return this.spawns.spawn(peer, post, values);
    const entry = this.targetOf(peer, post);
    if (procedure.kind === "despawn") return this.spawns.despawn(entry);
    this.engine.capturer.touch(entry);
    const object = entry.object as unknown as Record<string, (...values: unknown[]) => unknown>;
    const call = (): unknown => object[procedure.name](...values, peer);
    return peer.connection.effectCalls.runOnce(post.input ?? 0, procedure, entry.id, false, call);
  }

  private targetOf(peer: Peer, { procedure, objectID }: Post): Entry {
    const { label, schema, callers } = procedure;
    const entry = this.engine.incoming.visibleEntry(peer, objectID);
    // Hidden and despawned get one answer, which gives nothing away.
    if (!entry || entry.schema !== schema) throw new Rejection("object-gone", `The object of ${label} is gone`);
    if (callers !== "everyone" && !entry.isOwnedBy(peer)) throw new Rejection("not-owner", `${label} is for the owner`);
    return entry;
  }
}
