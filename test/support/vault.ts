// A game with every type and feature that a save can hold. The fixtures of the stored format were made from it.
import { bidirectional, grid, group, Synchronisable, saved, sync, t, toClient, toServer } from "synchronisable";

export class Point {
  x = 0;
  y = 0;
}
export class Sword {
  edge = 1;
}
export class Shield {
  rim = 1;
}
const point = t.struct({ x: t.fixed(0.5), y: t.fixed(0.5) }, () => new Point());
const gear = t.union([t.struct({ edge: t.int() }, () => new Sword()), t.struct({ rim: t.int() }, () => new Shield())]);
const potion = t.union([t.struct({ kind: t.enum(["red"]), heal: t.int() }), t.struct({ kind: t.enum(["blue"]) })]);
const bag = t.struct({ name: t.string(), bags: t.array(t.lazy(() => bag)) });

export class Vault extends Synchronisable {
  @sync(toClient, point) position = new Point();
  @sync(toClient, t.angle(4)) angle = 0;
  @sync(toClient, t.float32()) single = 0;
  @sync(toClient, t.int()) whole = 0;
  @sync(toClient, t.array(t.number())) odd = [];
  @sync(toClient, t.boolean()) flag = false;
  @sync(bidirectional, t.string()) text = "";
  @sync(toClient, t.bigint()) big = 0n;
  @sync(toClient, t.enum(["a", 2, null])) choice = "a";
  @sync(toClient, t.nullable(point)) maybe = null;
  @sync(toClient, t.bytes()) bytes = new Uint8Array();
  @sync(toClient, t.typedArray(Float32Array)) floats = new Float32Array();
  @sync(toClient, t.quaternion()) turn = { x: 0, y: 0, z: 0, w: 1 };
  @sync(toClient, t.array(gear)) gear = [];
  @sync(toClient, t.map(t.int(), potion)) potions = new Map();
  @sync(toClient, t.record(t.int())) scores = {};
  @sync(toClient, t.set(t.ref(() => Vault))) friends = new Set();
  @sync(toClient, bag) bag = { name: "", bags: [] };
  @sync(toClient, t.struct({})) empty = {};
  @sync(
    toClient,
    t.ref(() => Vault),
  )
  next = null;
  @sync(toClient) anything: unknown = null;
  @sync(toServer, { saved: true }) setting = 0;
  @saved() combination = 0;
  @saved(t.array(point)) route = [];
  @sync(toServer) wish = 0;
  @sync(toClient, { saved: false }) glowing = false;
  @sync(toClient) get double() {
    return 2 * this.whole;
  }
}

const audiences = { flagged: (_, vault) => vault.flag, byChoice: group((vault: Vault) => vault.choice) };

export const vaultOptions = {
  classes: { Vault },
  audiences,
  interest: grid({ x: "position.x", y: "position.y", cell: 10 }),
  authenticate: (name) => ({ name, since: new Date(5) }),
  identify: ({ name }) => name,
};

const pointAt = (x, y) => Object.assign(new Point(), { x, y });

/** What the first vault holds. `other` is the second. */
export const valuesOf = (other) => ({
  position: pointAt(1 / 3, -0),
  angle: 100.001,
  single: 0.1,
  whole: 2.5,
  odd: [NaN, Infinity, -Infinity, -0, 5e-324, 2 ** 70],
  flag: true,
  text: "tab\t line\n nul\0 '; DROP TABLE x; -- 😀",
  big: -(2n ** 80n),
  choice: 2,
  maybe: pointAt(0.1, 0.2),
  bytes: new Uint8Array([0, 255, 7]),
  floats: new Float32Array([1.5, NaN]),
  turn: { x: 0.1, y: 0.2, z: 0.3, w: 0.9 },
  gear: [new Shield(), Object.assign(new Sword(), { edge: 4 })],
  potions: new Map([
    [9, { kind: "blue" }],
    [1, { kind: "red", heal: 3 }],
  ]),
  scores: Object.fromEntries([
    ["z", 1],
    ["$ref", 2],
    ["__proto__", 3],
    ["\0", 4],
  ]),
  friends: new Set([other]),
  bag: { name: "outer", bags: [{ name: "inner", bags: [] }] },
  empty: {},
  next: other,
  anything: {
    list: [undefined, null, 1n, other],
    date: new Date(1e12),
    set: new Set(["a"]),
    map: new Map([[{ k: 1 }, new BigInt64Array([-1n])]]),
  },
  setting: 3,
  combination: 4711,
  route: [pointAt(1.25, 2)],
});

export function fillVaults(world, peer) {
  const first = world.spawn(new Vault(), { owner: peer, priority: 0.1, onOwnerLeave: "despawn" });
  const second = world.spawn(new Vault(), { owner: { identity: "bob" }, audience: audiences.flagged });
  const third = world.spawn(new Vault(), { owner: "everyone", audience: group(7) });
  world.spawn(new Vault(), { parent: third, audience: audiences.byChoice });
  const unsaved = world.spawn(new Vault(), { saved: false });
  Object.assign(first, valuesOf(second), { glowing: true });
  Object.assign(second, { next: unsaved, friends: new Set([unsaved, first]) });
  world.setParent(second, third);
  world.sleep(third);
  third.setObjectMode(toServer);
  peer.data.home = first;
  peer.view = { follow: first, radius: 50 };
  peer.groups.add(7).add("red");
  peer.bytesPerSecond = 50_000;
}
