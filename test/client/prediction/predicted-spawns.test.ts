import { describe, expect, test } from "vitest";
import {
  bidirectional,
  Motion,
  predicted,
  predictedSet,
  rpc,
  Synchronisable,
  sync,
  t,
  toClient,
  toServer,
} from "../../../src/index.js";
import { seededRandom } from "../../../src/testing/random.js";
import { failure, play } from "../../support/game.js";
import { LINK, playRink, Shot } from "../../support/rink.js";

test("1,000 shots through stalls and cuts are one instance each, drawn from the press, and never jump back", async () => {
  const { world, skater, tick, settle } = playRink();
  const ada = await skater();
  const random = seededRandom(7);
  const instances = new Set<Shot>();
  const drawn = new Map<Shot, number>();
  let [pressed, jumpsBack, undrawn, stallEnds] = [0, 0, 0, 0];
  ada.motion.each(Shot, (shot) => {
    instances.add(shot);
    drawn.set(shot, drawn.get(shot) ?? -Infinity);
  });
  while (pressed < 1000 || ada.keys.presses > 0) {
    if (stallEnds > 0 && --stallEnds === 0) ada.network.unstall();
    if (stallEnds === 0 && random() < 0.02) {
      ada.network.stall([undefined, "up", "down"][Math.floor(random() * 3)] as "up");
      stallEnds = 3 + Math.floor(random() * 12);
    } else if (ada.client.status === "connected" && random() < 0.005) ada.network.cut();
    if (pressed < 1000 && ada.keys.presses === 0 && random() < 0.15) ada.keys.presses = Math.sign(++pressed);
    await tick();
    if (instances.size !== pressed - ada.keys.presses) undrawn++;
    for (const [shot, last] of drawn) {
      if (!ada.client.has(shot)) {
        if (shot.destroyed) drawn.delete(shot);
        continue;
      }
      const { x } = ada.motion.display(shot);
      if (x < last - 1e-6) jumpsBack++;
      drawn.set(shot, x);
    }
  }
  ada.network.unstall();
  await tick(120);
  await settle();
  expect(ada.since("lateInputs")).toBeGreaterThan(200);
  expect({ shots: ada.actual.shots, instances: instances.size, undrawn, jumpsBack }).toEqual({
    shots: 1000,
    instances: 1000,
    undrawn: 0,
    jumpsBack: 0,
  });
  expect([...instances].filter(({ created, destroyed }) => created !== 1 || destroyed !== 1)).toEqual([]);
  expect(world.all(Shot).size).toBe(0);
});

test("a shot that is on time becomes the copy without a replay", async () => {
  const { world, skater, tick } = playRink();
  const ada = await skater();
  ada.keys.presses = 1;
  await tick(2);
  const shot = ada.client.one(Shot);
  expect([shot.objectID < 0, shot.isOwner, world.all(Shot).size]).toEqual([true, true, 0]);
  await tick(12);
  expect(ada.see([...world.all(Shot)][0])).toBe(shot);
  expect([ada.since("replays"), ada.client.all(Shot).size]).toEqual([0, 1]);
});

test("a shot that the server has run its input without is destroyed", async () => {
  const { skater, tick, settle } = playRink();
  const ada = await skater();
  ada.actual.ammo = 0;
  ada.keys.presses = 1;
  await tick(1);
  const shot = ada.client.one(Shot);
  expect(shot.created).toBe(1);
  await tick(12);
  expect([shot.destroyed, ada.client.all(Shot).size]).toEqual([1, 0]);
  await settle();
});

test("shots of a held key that starts late are still one instance each, and the server's guesses fire too", async () => {
  class Gun extends Synchronisable {
    @sync(toClient, t.int()) reload = 0;
    @predicted(t.boolean()) hold(firing, { spawn }) {
      if (this.reload > 0) this.reload--;
      else if (firing) this.reload = spawn(new Shot()) && 4;
    }
  }
  const guns = predictedSet({ classes: [Gun, Shot] });
  const { world, join, tick } = play({ classes: { Gun, Shot }, predict: guns, ...LINK });
  const { client, peer, see, network } = await join();
  const gun = world.spawn(new Gun(), { owner: peer });
  await tick(10);
  const motion = new Motion(client);
  const instances = [];
  let firing = false;
  client.each(Shot, (shot) => void (instances.includes(shot) || instances.push(shot)));
  motion.predict(guns);
  motion.control(see(gun), () => firing);
  await tick(40);
  network.stall("up");
  firing = true;
  await tick(4);
  network.unstall();
  await tick(30);
  expect(instances.filter(({ destroyed }) => destroyed)).toEqual([]);
  const { size } = world.all(Shot);
  network.stall("up");
  await tick(15);
  expect(world.all(Shot).size).toBeGreaterThan(size);
});

describe("in a lone method", () => {
  class Arrow extends Synchronisable {
    @sync(toClient, t.int(), { smooth: "interpolate" }) x = 0;
    @sync(toClient, t.array(t.string())) tags = [];
    @sync(bidirectional) name = "";
    destroyed = 0;
    @rpc(toServer) detonate() {}
    override destroy() {
      this.destroyed++;
    }
  }
  class Archer extends Synchronisable {
    @sync(toClient, t.int()) x = 0;
    @sync(toClient, t.int()) arrows = 100;
    @sync(
      toClient,
      t.ref(() => Arrow),
    )
    last: Arrow | null = null;
    @predicted(t.enum(["walk", "shoot", "misuse"])) step(input, { spawn, once }) {
      this.x++;
      if (input === "misuse") once(() => spawn(new Arrow()));
      if (input !== "shoot" || this.arrows === 0) return;
      this.arrows--;
      const arrow = new Arrow();
      this.last = spawn(arrow);
      this.last.tags.push("sharp");
      arrow.x = this.x;
    }
  }

  async function archery(ServerArrow = Arrow) {
    const game = play({ classes: { Archer, Arrow: ServerArrow }, ...LINK });
    const player = await game.join({ classes: { Archer, Arrow } });
    const archer = game.world.spawn(new Archer(), { owner: player.peer });
    await game.tick(10);
    const motion = new Motion(player.client);
    const inputs = [];
    const shown = [];
    motion.each(Arrow, (arrow) => void shown.push(arrow));
    motion.control(player.see(archer), () => inputs.shift() ?? "walk");
    await game.tick(10);
    return { ...game, ...player, archer, inputs, shown, motion };
  }

  test("the instance appears at once, survives replays, and becomes the copy", async () => {
    const { world, archer, inputs, shown, tick, settle, see, motion } = await archery();
    inputs.push("shoot");
    await tick(1);
    expect(shown.length).toBe(1);
    const [arrow] = shown;
    const { x } = arrow;
    for (let i = 0; i < 12; i++) {
      expect([see(archer).last, arrow.x, motion.display(arrow).x, arrow.tags]).toEqual([arrow, x, x, ["sharp"]]);
      await tick();
    }
    await settle();
    expect([shown.length, see(archer.last) === arrow, archer.last.owner]).toEqual([1, true, [...world.peers][0]]);
  });

  test("one that the server does without is destroyed, and references to it go back", async () => {
    const { archer, inputs, shown, tick, settle, see } = await archery();
    archer.arrows = 0;
    inputs.push("shoot");
    await tick(12);
    expect([shown[0].destroyed, see(archer).last]).toEqual([1, null]);
    await settle();
  });

  test("one that the server despawns in the same tick is confirmed, and then destroyed", async () => {
    const { world, inputs, shown, tick, settle } = await archery();
    world.on("tick", () => [...world.all(Arrow)].forEach((arrow) => void world.despawn(arrow)));
    inputs.push("shoot");
    await tick(12);
    expect([shown.length, shown[0].objectID > 0, shown[0].destroyed]).toEqual([1, true, 1]);
    await settle();
  });

  test("what its owner writes before the answer is kept, and sent", async () => {
    const { archer, inputs, shown, tick, settle } = await archery();
    inputs.push("shoot");
    await tick(1);
    shown[0].name = "Lucky";
    await settle();
    expect(archer.last.name).toBe("Lucky");
  });

  test("a cut leaves none behind, and makes none twice", async () => {
    for (let wait = 0; wait < 6; wait++) {
      const { inputs, shown, tick, settle, network } = await archery();
      inputs.push("shoot");
      await tick(1 + wait);
      network.cut();
      await settle();
      expect(shown.length).toBe(1);
    }
  });

  test("the server makes the subclass that it has listed", async () => {
    class ServerArrow extends Arrow {}
    const { world, inputs, tick } = await archery(ServerArrow);
    inputs.push("shoot");
    await tick(8);
    expect([...world.all(ServerArrow)].map(({ tags }) => tags)).toEqual([["sharp"]]);
  });

  test("the server cannot be asked about it before it has an ID", async () => {
    const { inputs, shown, tick, client } = await archery();
    inputs.push("shoot");
    await tick(1);
    for (const ask of [shown[0].detonate(), client.claim(shown[0]), client.despawn(shown[0])])
      await expect(ask).rejects.toEqual(failure("object-gone"));
  });

  test("a spawn inside once is reported on both sides", async () => {
    const { inputs, tick, takeErrors } = await archery();
    inputs.push("misuse");
    await tick(10);
    expect(takeErrors()).toEqual(Array(2).fill(expect.stringContaining("spawn belongs outside once")));
  });
});
