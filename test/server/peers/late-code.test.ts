import { Client, localDial, message, Synchronisable, sync, toClient, toServer, World } from "synchronisable";
import { Rooms } from "synchronisable/cluster";
import { connect, serve } from "synchronisable/node";
import { VirtualClock } from "synchronisable/testing";
import { expect, test, vi } from "vitest";
import { failure, play } from "../../support/game.js";

class Door extends Synchronisable {
  @sync(toClient) asked = 0;
  @sync(toServer) answer = 0;
}

test("in a tab whose timers stand still, a write leaves after the callback or the await that made it", async () => {
  const options = { classes: { Door }, messages: { knock: message() } };
  const world = new World({ ...options, clock: new VirtualClock() });
  const client = new Client({ ...options, clock: new VirtualClock(), dial: localDial(world) });
  const doors = [];
  world.on("join", (peer) => doors.push(world.spawn(new Door(), { owner: peer })));
  world.handle("knock", () => {});
  const run = async () => {
    for (let turn = 0; turn < 200; turn++) if ((await turn) % 50 === 0) world.tick();
  };
  await run();
  const copy = client.one(Door);
  client.watch(copy, "asked", (answer) => Object.assign(copy, { answer }));
  doors[0].asked = 1;
  await run();
  expect(doors[0].answer).toBe(1);
  void client.request("knock").then(() => copy.answer++);
  await run();
  expect(doors[0].answer).toBe(2);
});

test("an async identify is awaited, and its rejection refuses the login", async () => {
  const { join, takeErrors } = play({ authenticate: (name) => name, identify: async (name) => JSON.parse(name) });
  const { peer } = await join({ auth: "7" });
  expect((await join({ auth: "7" })).peer).toBe(peer);
  await expect(join({ auth: "{" })).rejects.toEqual(failure("login-refused"));
  expect(takeErrors()).toEqual([expect.stringMatching(/^callback-failed: authenticate or identify/)]);
});

test.each(["world", "rooms"])("closing the server of %s waits for an async leave listener", async (kind) => {
  const order = [];
  let finish: () => void;
  const makeWorld = () => {
    const world = new World();
    world.on("leave", () => new Promise((resolve) => (finish = resolve)).then(() => order.push("saved")));
    return world;
  };
  const target = kind === "world" ? makeWorld() : new Rooms();
  target.define?.("game", {}, makeWorld);
  const server = await serve(target, { port: 0 });
  const client = await connect(server.url, { reconnect: false, ...(kind === "rooms" && { room: { type: "game" } }) });
  const closed = server.close().then(() => order.push("closed"));
  await vi.waitFor(() => expect(client.status).toBe("closed"));
  finish();
  await closed;
  expect(order).toEqual(["saved", "closed"]);
});

test("but no longer than limits.leaveMs", async () => {
  const { world, clock, join, takeErrors } = play({ limits: { leaveMs: 500 } });
  await join({ reconnect: false });
  world.on("leave", () => new Promise(() => {}));
  const closed = (await serve(world, { port: 0 })).close();
  await null;
  clock.advance(500);
  await closed;
  expect(takeErrors()).toEqual([expect.stringMatching(/^timeout: .*limits.leaveMs/)]);
});
