import { collectRefs } from "../../codec/snapshot.js";
import { malformed } from "../../errors.js";
import { Handlers } from "../../protocol/handlers.js";
import { ASK, type WireMessage } from "../../protocol/message.js";
import { Rejection } from "../../protocol/pending-requests.js";
import { toClient } from "../../schema/direction.js";
import type { Engine } from "../engine.js";
import { ClientSpawns } from "../ownership/client-spawns.js";
import type { Peer } from "../peer.js";
import type { Session } from "../peers/session.js";
import type { ServerObject } from "../state/server-object.js";

/** Runs what peers ask of a world, and hands their answers to whoever asked. */
export class MessageDispatch {
  readonly handlers: Handlers;
  readonly spawns: ClientSpawns;

  constructor(private readonly engine: Engine) {
    this.handlers = new Handlers(engine.registry, engine.problems.report);
    this.spawns = new ClientSpawns(engine);
  }

  apply({ peer, requests, meter }: Session, message: WireMessage): void {
    const { peerValues } = this.engine;
    const { label, parameters, returns, direction } = message.procedure;
    meter.traffic.messagesReceived++;
    if (message.kind !== ASK) {
      requests.settle(message, (result) => peerValues.value(peer, label, returns, result));
      return;
    }
    if (direction === toClient) malformed(`a call of ${label}, which only the server calls`);
    const values = message.values.map((value, i) => peerValues.value(peer, label, parameters[i], value));
    requests.handle(message, () => {
      const ids = message.values.reduce(
        (found: number[], value) => collectRefs(value, found),
        message.objectID ? [message.objectID] : [],
      );
      if (ids.length === 0) return this.run(peer, message, values);
      const handOut = (): void => this.handOut(peer, ids);
      handOut();
      const result = this.run(peer, message, values);
      // An async handler changes them later.
      if (result instanceof Promise) result.then(handOut, handOut);
      return result;
    });
  }

  /** What a handler does to the objects that a post names arrives together, and no later than its answer. */
  private handOut(peer: Peer, ids: number[]): void {
    const { peerValues, objects } = this.engine;
    for (const id of ids) {
      const object = peerValues.visibleObject(peer, id);
      if (object) peer.session.mailbag.urgent.add(objects.handOut(object).objectID);
    }
  }

  private run(peer: Peer, message: WireMessage, values: unknown[]): unknown {
    const { procedure } = message;
    if (procedure.kind === "message") return this.handlers.run(procedure, values[0], peer);
    if (procedure.kind === "spawn") return this.spawns.spawn(peer, message, values);
    const object = this.targetOf(peer, message);
    if (procedure.kind === "despawn") return this.spawns.despawn(object);
    this.engine.capturer.touch(object);
    const instance = object.instance as unknown as Record<string, (...values: unknown[]) => unknown>;
    const call = (): unknown => instance[procedure.name](...values, peer);
    return peer.session.effectCalls.runOnce(message.input ?? 0, procedure, object.id, false, call);
  }

  private targetOf(peer: Peer, { procedure, objectID }: WireMessage): ServerObject {
    const { label, schema, callers } = procedure;
    const object = this.engine.peerValues.visibleObject(peer, objectID);
    // Hidden and despawned get one answer, which gives nothing away.
    if (!object || object.schema !== schema) throw new Rejection("object-gone", `The object of ${label} is gone`);
    if (callers !== "everyone" && !object.isOwnedBy(peer))
      throw new Rejection("not-owner", `${label} is for the owner`);
    return object;
  }
}
