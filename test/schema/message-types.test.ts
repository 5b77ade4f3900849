import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { INSTALL_MS, packedProject } from "../support/packed.js";

/** Each `@ts-expect-error` is an error itself if the line after it compiles. */
const SOURCE = `
import { type Client, connect, decorate, message, type Peer, rpc, Synchronisable, t, toClient, toServer, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { simulate } from "synchronisable/testing";
type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
declare function is<Wanted>(): <Got>(value: Got, ...same: Same<Got, Wanted> extends true ? [] : [never]) => void;

class Ship extends Synchronisable {
  @rpc(toServer, [t.int()], { returns: t.boolean() }) async buy(item: number, caller?: Peer) { return item === caller?.id; }
  @rpc(toServer) fire() {}
  @rpc(toServer) hail(caller?: Peer<typeof messages, { user: string }>) { caller?.send("chat", caller.auth.user); }
  @rpc(toServer, [t.enum(["a", "b"]), t.ref(() => Ship)]) aim(gun: "a" | "b", at: Ship | null) {}
  @rpc(toClient, [t.number()], { audience: (peer, ship: Ship) => peer.id === ship.ownerID }) explode(size: number) {}
  @rpc(toClient, [], { returns: t.string() }) async ask() { return ""; }
  // @ts-expect-error
  @rpc(toServer, [t.int()]) wrongArgument(item: string) {}
  // @ts-expect-error
  @rpc(toClient, [t.int()]) missingType(a: number, b: number) {}
  // @ts-expect-error
  @rpc(toServer, [t.int()]) callerAsArgument(a: number, b?: number) {}
  // @ts-expect-error
  @rpc(toServer, [], { returns: t.int() }) async wrongResult() { return ""; }
  // @ts-expect-error
  @rpc(toServer, [], { returns: t.int() }) notAsync() { return 1; }
  // @ts-expect-error
  @rpc(toClient, [t.ref(() => Ship)]) neverNull(ship: Ship) {}
  // @ts-expect-error
  @rpc(toServer, [], { audience: "owner" }) wrongOption() {}
  plain(size: number) {}
}
decorate(Ship, { plain: rpc(toClient, [t.int()]) });

const messages = { chat: message(t.string()), age: message(t.string(), t.int()), ping: message() };
const world = new World({
  classes: { Ship },
  messages,
  authenticate: async (token) => typeof token === "string" && { user: token },
  identify: (auth) => auth.user,
});
const client = await connect("", { messages });
const [peer] = world.peers;

is<{ user: string }>()(peer.auth);
world.on("join", (peer) => is<string>()(peer.auth.user));
world.handle("age", async (name, peer) => (is<string>()(name), peer.auth.user.length));
world.broadcast("chat", "hi", { except: [peer], audience: (peer) => peer.auth.user === "" });
world.broadcast("ping");
client.send("ping");
client.handle("chat", (text) => is<string>()(text));
is<number>()(await client.request("age", "Toto", { timeoutMs: 1 }));
is<number>()(await peer.request("age", "Toto"));
is<Ship>()(await client.spawn(new Ship()));
const player = await simulate({ messages, authenticate: () => ({ level: 1 }) }).join();
is<number>()(player.peer.auth.level);
is<number>()(await player.client.request("age", ""));
// @ts-expect-error
client.send("chatt", "hi");
// @ts-expect-error
client.send("chat", 1);
// @ts-expect-error
peer.send("chat");
// @ts-expect-error
world.broadcast("ping", 1);
// @ts-expect-error
world.handle("age", () => "twelve");
// @ts-expect-error
client.handle("age", async () => {});
// @ts-expect-error
world.allowSpawn(Ship, { fields: ["colour"] });

// The typed ones stand wherever the plain ones are wanted.
const ship = world.spawn(new Ship(), { owner: peer });
world.setOwner(ship, peer);
world.ownedBy(peer, Ship);
world.broadcast("chat", "hi", { except: ship.owner ? [ship.owner] : [] });
world.broadcast("chat", "hi", { audience: new Set<Peer>() });
ship.buy(1, peer);
serve(world);
const plain: [World, Peer, Client] = [world, peer, client];
ship.owner?.send("chat", "hi");
`;

test.each(["standard", "legacy"])(
  "messages, calls and peer.auth are typed end to end with %s decorators",
  async (dialect) => {
    const folder = await packedProject({ "game.ts": SOURCE });
    const settings = { target: "ES2022", module: "NodeNext", strict: true, skipLibCheck: true, types: [] };
    const { options } = ts.convertCompilerOptionsFromJson(
      { ...settings, experimentalDecorators: dialect === "legacy" },
      folder,
    );
    const problems = ts
      .getPreEmitDiagnostics(ts.createProgram([join(folder, "game.ts")], options))
      .map(
        ({ file, start, messageText }) =>
          `${SOURCE.split("\n")[file.getLineAndCharacterOfPosition(start).line]}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`,
      );
    expect(problems).toEqual([]);
  },
  INSTALL_MS,
);
