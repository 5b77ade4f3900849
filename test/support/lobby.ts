import { message, rpc, t, toClient, toServer } from "synchronisable";
import { Actor } from "./actors.js";
import { play } from "./game.js";

/** Keeps what it is called with, on either side. */
export class Talker extends Actor {
  heard: number[] = [];

  @rpc(toServer, [t.int()], { returns: t.int(), timeoutMs: Infinity })
  up(n: number) {
    this.heard.push(n);
    return -n;
  }

  @rpc(toClient, [t.int()])
  down(n: number) {
    this.heard.push(n);
  }
}
export const shared = {
  classes: { Talker },
  messages: { note: message(t.int()), text: message(t.string()), ask: message(t.int(), t.int()) },
};

/** The login of these tests: the credentials are a name, and a name is one player. */
export const byName = { authenticate: (name) => name && { name }, identify: ({ name }) => name };

/** A world that gives each peer a talker, and logs its comings and goings as `event id code`. */
export function lobby(options = {}) {
  const game = play({ ...shared, ...options });
  const { world } = game;
  const log: string[] = [];
  for (const event of ["join", "drop", "resume", "leave"]) {
    world.on(event, (peer, reason) => log.push(`${event} ${peer.id} ${reason?.code ?? ""}`.trim()));
  }
  if (!("classes" in options)) world.on("join", (peer) => world.spawn(new Talker(), { owner: peer }));
  return { ...game, log };
}

/** A client's changes of status from now on, as `status code`. */
export function statuses({ client }) {
  const log: string[] = [];
  client.on("status", (status, reason) => log.push(`${status} ${reason?.code ?? ""}`.trim()));
  return log;
}

export function inbox(side, name = "note") {
  const bodies = [];
  side.handle(name, (body) => void bodies.push(body));
  return bodies;
}

export function goOffline({ network }) {
  network.offline = true;
  network.cut();
}

/** Breaks the world's next link once `count` packets have passed, either way. `noticing` lists the ends that are told. */
export function breakNextLink({ world, clock }, count: number, noticing: string[]) {
  const state = { broken: false };
  world.accept = (link) => {
    delete world.accept;
    let server: { close(): void };
    const pass = (run) => {
      if (state.broken) return;
      state.broken = count-- === 0;
      if (!state.broken) return run();
      if (noticing.includes("client")) link.close();
      if (noticing.includes("server")) clock.after(0, () => server.close());
    };
    world.accept({
      send: (bytes) => pass(() => link.send(bytes)),
      close: () => state.broken || link.close(),
      listen(handlers) {
        server = handlers;
        link.listen({
          message: (bytes) => pass(() => handlers.message(bytes)),
          close: () => state.broken || handlers.close(),
        });
      },
    });
  };
  return state;
}
