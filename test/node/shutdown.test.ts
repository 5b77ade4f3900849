import { once } from "node:events";
import { Client, connect, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { VirtualClock } from "synchronisable/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { failure } from "../support/game.js";
import { collect } from "../support/garbage.js";
import { byName, inbox, shared, statuses, Talker } from "../support/lobby.js";

async function host(options = {}, port = 0) {
  const world = new World({ ...shared, tickRate: 200, ...options });
  world.on("join", (peer) => world.spawn(new Talker(), { owner: peer }));
  const server = await serve(world, { port });
  onTestFinished(() => server.close());
  return { world, server };
}

/** A client on sockets that the test can reach. They offer compression, as a browser's do. */
function clientOf({ url }, options = {}) {
  const sockets: WebSocket[] = [];
  const dial = async () => {
    const socket = new WebSocket(url, { perMessageDeflate: true });
    sockets.push(socket);
    await once(socket, "open");
    return {
      send: (bytes) => socket.send(bytes),
      close: () => socket.close(),
      listen: ({ message, close }) => socket.on("message", message).on("close", close),
    };
  };
  const client = new Client({ ...shared, ...options, dial });
  onTestFinished(() => client.close());
  return { client, sockets };
}

const next = (source, event) => new Promise((resolve) => source.on(event, (...values) => resolve(values)));
const until = (done) => vi.waitUntil(done, { timeout: 20_000, interval: 5 });

test("close() leaves no timer or socket, with peers dropped, logging in and owing answers", async () => {
  const sockets = () => process.getActiveResourcesInfo().filter((name) => name.startsWith("TCP")).length;
  const before = sockets();
  const clock = new VirtualClock();
  const authenticate = vi.fn((name) => name !== "slow" || new Promise(() => {}));
  const { world, server } = await host({ clock, authenticate });
  const [alice, bob, slow] = ["alice", "bob", "slow"].map((auth) =>
    clientOf(server, { auth, clock, reconnect: false }),
  );
  await until(() => authenticate.mock.calls.length === 3);
  clock.advance(10);
  await Promise.all([alice.client.ready, bob.client.ready]);
  bob.sockets[0].terminate();
  await next(world, "drop");
  const [seen, notes, left] = [statuses(alice), inbox(alice.client), []];
  world.on("leave", (_, { code }) => left.push(code));
  alice.client.handle("ask", () => new Promise(() => {}));
  const asked = [...world.peers].map((peer) => peer.request("ask", 1).catch(({ code }) => code));
  world.broadcast("note", 9);
  await server.close();
  await expect(slow.client.ready).rejects.toEqual(failure("server-closed"));
  await until(() => sockets() <= before);
  expect([seen, notes, clock.timers]).toEqual([["closed server-closed"], [9], 0]);
  expect([...left, ...(await Promise.all(asked))]).toEqual(Array(4).fill("server-closed"));
});

test("a client carries on with a restarted server, as a new peer with new objects", async () => {
  const first = await host(byName);
  const client = await connect(first.server.url, { ...shared, auth: "alice" });
  onTestFinished(() => client.close());
  const [seen, story] = [statuses({ client }), []];
  client.each(Talker, ({ objectID, hp }) => {
    story.push(`+${objectID} ${hp}`);
    return () => story.push(`-${objectID}`);
  });
  const old = client.one(Talker);
  await Promise.all([first.server.close(), next(client, "status")]);
  const pending = old.up(1).catch(({ code }) => code);
  const { world } = await host(byName, first.server.port);
  world.on("join", (peer) => Object.assign(world.ownedBy(peer)[0], { hp: 5 }));
  await next(client, "status");
  old.score = 1;
  client.one(Talker).name = "Alice";
  expect([await pending, await client.one(Talker).up(2)]).toEqual(["forgotten", -2]);
  expect([...world.all(Talker)]).toMatchObject([{ name: "Alice", score: 0, heard: [2] }]);
  expect(seen).toEqual(["reconnecting server-closed", "connected forgotten"]);
  expect(story).toEqual(["+1 100", "-1", "+1 5"]);
});

test("a client whose socket is cut resumes on a new one", async () => {
  const { world, server } = await host();
  const { client, sockets } = clientOf(server);
  await client.ready;
  const answer = client.one(Talker).up(1);
  client.flush();
  sockets[0].terminate();
  expect([await answer, sockets.length]).toEqual([-1, 2]);
  expect([...world.all(Talker)]).toMatchObject([{ heard: [1] }]);
});

test("waves of clients that offer compression do not get it, and the world lets go of them", async () => {
  const { world, server } = await host({ ...byName, limits: { resumeMs: 20 } });
  const peers = [];
  world.on("join", (peer) => void peers.push(new WeakRef(peer)));
  for (let wave = 0; wave < 3; wave++) {
    const players = Array.from({ length: 12 }, (_, i) => clientOf(server, { auth: `${wave} ${i}`, reconnect: false }));
    await Promise.all(players.map(({ client }) => client.ready));
    players.forEach(({ client, sockets }, i) => {
      expect(sockets[0].extensions).toBe("");
      if (i % 3 === 0) client.close();
      else if (i % 3 === 1) sockets[0].terminate();
      else [...world.peers].find(({ id }) => id === client.peerID).close();
    });
    await until(() => world.peers.size === 0);
  }
  // The frame writer keeps the last peer that it served, and what that one knew.
  await clientOf(server, { auth: "last" }).client.ready;
  const kept = () => peers.flatMap((peer) => peer.deref()?.id ?? []);
  await vi.waitFor(() => expect(kept(collect())).toEqual([37]), { timeout: 5000 });
});
