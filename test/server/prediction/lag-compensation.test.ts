import { Motion, message, predicted, rpc, Synchronisable, sync, t, toClient, toServer } from "synchronisable";
import { describe, expect, test } from "vitest";
import { failure, play } from "../../support/game.js";

class Target extends Synchronisable {
  @sync(toClient, t.fixed(0.01), { smooth: "interpolate" }) x = 0;
  @sync(toClient, t.fixed(0.01), { smooth: "reckon-linear" }) y = 0;
  @sync(toClient, t.string()) pose = "";
}

class Gun extends Synchronisable {
  @sync(toServer, t.int(), { validate: (next, _, gun: Gun) => gun.onFire() && next }) trigger = 0;
  onFire: () => unknown;

  @predicted(t.boolean())
  step(fire: boolean, { once }) {
    if (fire) once(() => this.onFire());
  }

  @rpc(toServer)
  fire() {
    this.onFire();
  }
}

/** Alice shoots at a target that weaves. `aimed` is what her screen had at each shot, and `judged` what `seenBy` gave. */
async function range({ smooth = true, ...options } = {}) {
  const messages = { fire: message() };
  const game = play({ classes: { Target, Gun }, messages, delay: 60, jitter: 30, rewindMs: 1000, ...options });
  const { world } = game;
  const alice = await game.join();
  const motion = smooth ? new Motion(alice.client) : null;
  const target = world.spawn(new Target());
  const gun = world.spawn(new Gun(), { owner: alice.peer });
  world.on("tick", () => {
    target.x += 3 + 2 * Math.sin(world.tickNumber);
    target.y += 3;
    target.pose = `${world.tickNumber}`;
  });
  await game.tick(90);
  const [aimed, judged, ages] = [[], [], []];
  const myGun = alice.see(gun);
  myGun.onFire = () => aimed.push({ ...(motion?.display(alice.see(target)) ?? alice.see(target)) });
  gun.onFire = () => {
    const past = world.seenBy(alice.peer);
    ages.push(world.time - past.time);
    return judged.push({ ...past.display(target) });
  };
  world.handle("fire", () => void gun.onFire());
  let pressed = 0;
  const ways = {
    call: () => {
      myGun.onFire();
      myGun.fire();
    },
    message: () => alice.client.send("fire", void myGun.onFire()),
    write: () => {
      myGun.trigger = myGun.onFire();
      alice.client.flush();
    },
    input: () => {
      if (pressed++ === 0) motion.control(myGun, () => pressed > aimed.length);
    },
  };
  const shoot = async (way: string, shots: number) => {
    for (let i = 0; i < shots; i++) {
      ways[way]();
      await game.tick(2);
    }
  };
  const agree = async (shots: number) => {
    await game.tick(30);
    expect(judged.length).toBe(shots);
    expect(judged.map(({ x, pose }) => [x, pose])).toEqual(aimed.map(({ x, pose }) => [expect.closeTo(x, 2), pose]));
  };
  return { ...game, alice, motion, target, gun, myGun, aimed, judged, ages, shoot, agree };
}

describe.each(["input", "call", "message", "write"])("from a(n) %s, seenBy has what the screen had", (way) => {
  test.each([30, 10])("at %i sends a second", async (sendRate) => {
    const { shoot, agree, aimed, judged } = await range({ sendRate });
    await shoot(way, 20);
    await agree(20);
    expect(judged.map(({ y }) => y)).toEqual(aimed.map(({ y }) => expect.closeTo(y, 1)));
  });

  test("when its frames are late", async () => {
    const { alice, shoot, agree } = await range();
    alice.network.stall("down");
    await shoot(way, 8);
    alice.network.unstall();
    await shoot(way, 8);
    await agree(16);
  });

  test("across a teleport", async () => {
    const { world, target, shoot, agree, judged } = await range({ sendRate: 5 });
    target.x += 10_000;
    world.teleport(target);
    await shoot(way, 15);
    await agree(15);
    expect(new Set(judged.map(({ x }) => Math.round(x / 1000)))).toEqual(new Set([0, 10]));
  });
});

test.each(["call", "message", "write"])("a %s of a client without Motion is judged by its last frame", async (way) => {
  const { shoot, agree } = await range({ smooth: false, sendRate: 10 });
  await shoot(way, 20);
  await agree(20);
});

test("shots made at one moment are judged alike, in whichever ticks they arrive", async () => {
  const { alice, myGun, agree } = await range({ jitter: 0 });
  for (const delay of [60, 160, 260]) {
    alice.network.delay = delay;
    myGun.onFire();
    myGun.fire();
    alice.client.flush();
  }
  await agree(3);
});

test("between a peer's frames, its view keeps its distance behind the world", async () => {
  const { world, alice, shoot, tick, ages } = await range();
  await shoot("call", 1);
  await tick(100);
  expect(world.time - world.seenBy(alice.peer).time).toBeCloseTo(ages[0]);
});

describe("nobody is judged further back than rewindMs", () => {
  test.each([true, false])("a screen that has stood still for longer (Motion: %s) gets the limit", async (smooth) => {
    const { alice, shoot, tick, ages } = await range({ smooth, rewindMs: 400, limits: { unackedMs: 5000 } });
    alice.network.stall("down");
    await tick(30);
    await shoot("call", 3);
    await tick(10);
    expect(ages).toEqual(Array(3).fill(expect.closeTo(0.4)));
  });

  test.each([
    [-1e30, 0.4],
    [-100, 0.4],
    [1e30, 0],
  ])("a claim of %d ticks", async (claim, least) => {
    const { world, alice, target, gun, shoot, tick } = await range({ rewindMs: 400 });
    const { outbox } = alice.client.connection.session;
    const add = outbox.add.bind(outbox);
    outbox.add = ({ bytes }, cost) => {
      // A screen section is a tag and two floats.
      if (bytes.length === 9)
        for (const at of [1, 5]) new DataView(bytes.buffer, bytes.byteOffset).setFloat32(at, claim, true);
      add({ bytes, items: 0 }, cost);
    };
    const behind = [];
    gun.onFire = () => {
      const { pose, y } = world.seenBy(alice.peer).display(target);
      behind.push((world.tickNumber - Number(pose)) / 30, (target.y + 3 - y) / 90);
    };
    await shoot("call", 3);
    await tick(10);
    expect(behind.length).toBe(6);
    expect(Math.max(...behind)).toBeLessThan(0.401);
    expect(behind[0]).toBeGreaterThan(least - 0.001);
  });
});

test("a peer's own predicted object, and one not yet sent, are as they are now", async () => {
  const { world, alice, gun } = await range();
  const fresh = world.spawn(new Target());
  const past = world.seenBy(alice.peer);
  expect(past.display(gun)).toBe(gun);
  expect(past.display(fresh)).toBe(fresh);
  expect(() => past.display(new Target())).toThrow(failure("not-spawned"));
  expect(() => world.seenBy(null)).toThrow(failure("bad-option", "Peer"));
});

test("what a peer writes itself is as it is now, whatever it holds", async () => {
  class Sign extends Synchronisable {
    @sync(toServer, t.any()) text: unknown = 0;
    @sync(toClient) age = 0;
  }
  const { world, join, settle } = play({ classes: { Sign }, rewindMs: 500 });
  const { peer } = await join();
  const sign = world.spawn(new Sign(), { owner: peer });
  await settle();
  Object.assign(sign, { text: 1n, age: 1 });
  const { text, age } = world.seenBy(peer).display(sign);
  expect([text, age]).toEqual([1n, 0]);
});

test("a reckoned field that its mode holds still is not carried on, by the screen or by seenBy", async () => {
  const { world, alice, motion, target, shoot, tick, judged } = await range();
  world.setOwner(target, "everyone");
  target.setObjectMode(toServer);
  await tick(60);
  await shoot("call", 1);
  await tick(10);
  const copy = alice.see(target);
  expect([motion.display(copy).y, judged[0].y]).toEqual([copy.y, copy.y]);
});

test("without rewindMs there is no history, and clients do not report their screens", async () => {
  const sent = [];
  for (const rewindMs of [0, 500]) {
    const { world, alice, myGun } = await range({ rewindMs });
    alice.network.tap((way, bytes) => way === "up" && sent.push(bytes.length));
    myGun.fire();
    alice.client.flush();
    if (rewindMs) continue;
    expect(world.engine.rewind).toBeNull();
    expect(() => world.seenBy(alice.peer)).toThrow(failure("bad-option", "rewindMs"));
  }
  expect(sent[1] - sent[0]).toBe(9);
});
