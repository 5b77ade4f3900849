import { decorate, Synchronisable, sync, toClient } from "synchronisable";
import { simulate } from "synchronisable/testing";
import { expect, onTestFinished } from "vitest";

/** One version of a class. Each field is its initial value, and then the arguments of `sync`. */
export function classWith(fields, methods = {}) {
  class Thing extends Synchronisable {
    constructor() {
      super();
      for (const [name, [initial]] of Object.entries(fields)) this[name] = structuredClone(initial);
    }
  }
  const members = Object.entries(fields).map(([name, [, direction = toClient, ...rest]]) => [
    name,
    sync(direction, ...rest),
  ]);
  for (const [name, [decorator, run]] of Object.entries(methods)) {
    Thing.prototype[name] = run;
    members.push([name, decorator]);
  }
  decorate(Thing, Object.fromEntries(members));
  return Thing;
}

/** The versions of a server and of a page: an old page on a new server, and a new page on one that was rolled back. */
export const DIRECTIONS = [
  ["an old page", 2, 1],
  ["a new page", 1, 2],
] as const;

/** A server and a page of different versions. The test fails on any error that it does not take. */
export function mixed(server, page, serverVersion = 2, pageVersion = 1) {
  const simulation = simulate({ version: serverVersion, compatibleWith: 1, ...server });
  const errors = [];
  const note = ({ code, message }) => errors.push(`${code}: ${message}`);
  simulation.world.on("error", note);
  onTestFinished(() => expect(errors).toEqual([]));
  return Object.assign(Object.create(simulation), {
    async join(options = {}) {
      const player = simulation.dial({ messages: {}, version: pageVersion, compatibleWith: 1, ...page, ...options });
      player.client.on("error", note);
      for (let i = 0; i < 100 && player.client.status === "connecting"; i++) await simulation.tick();
      await player.client.ready;
      return Object.assign(player, { see: (object) => player.client.get(object.objectID) });
    },
    takeErrors: () => errors.splice(0),
  });
}
