// A program: plays CASES drawn games in which the frames that one side is sent, SIDE, are mutated on one link.
import fc from "fast-check";
import { Client, Motion } from "synchronisable";
import { type Case, cases, runSteps, startGame } from "./case.js";
import { Dice } from "./dice.js";
import { checkPromise, same } from "./oracle.js";
import { messages } from "./post.js";
import { Thing } from "./schema.js";

const FRAME = 4;
const BUFFER_BYTES = 48 * 2 ** 20;
const endings = new Map<string, number>();

function mutate(frame: Uint8Array, earlier: Uint8Array, dice: Dice): Uint8Array {
  const bytes = [...frame];
  do {
    const at = 1 + dice.below(bytes.length - 1);
    const run = (byte: () => number) => dice.upTo(8, byte);
    const mutations = [
      () => bytes.splice(at, 1, bytes[at] ^ (1 << dice.below(8))),
      () => bytes.splice(at, 1, bytes[at] ^ (1 << dice.below(8))),
      () => bytes.splice(at, 1, dice.below(256)),
      () => bytes.splice(at, dice.pick([1, Infinity])),
      () => bytes.splice(at, 0, ...run(() => dice.below(256))),
      // Runs of zeros and of ones are how huge lengths are spelt.
      () => bytes.splice(at, dice.below(2), ...run(() => 0), ...run(() => 255)),
      () => bytes.splice(at, dice.below(9), ...earlier.subarray(dice.below(earlier.length))),
    ];
    dice.pick(mutations)();
  } while (dice.oneIn(3));
  return new Uint8Array(bytes);
}

async function fuzz(drawn: Case) {
  const game = await startGame(drawn);
  const { clock } = game.simulation;
  const dice = new Dice(~drawn.setup);
  const clients: Client[] = [];
  let mutating = true;

  function connect() {
    const handlers = {};
    let earlier: Uint8Array;
    const end = (side: string, other: string) => ({
      listen: (given) => Object.assign(handlers, { [side]: given }),
      close: () => clock.after(0, () => handlers[other].close()),
      send(bytes: Uint8Array) {
        const due = mutating && other === process.env.SIDE && bytes[0] === FRAME;
        const sent = due && dice.oneIn(2) ? mutate(bytes, earlier ?? bytes, dice) : bytes;
        if (due) earlier = bytes;
        clock.after(0, () => handlers[other].message(sent));
      },
    });
    const dial = () => {
      game.world.accept(end("server", "client"));
      return end("client", "server");
    };
    const client = new Client({ classes: game.classes, messages, clock, dial });
    // Its inputs, screens and velocities are mutated on the way up, and their acknowledgements on the way down.
    const motion = new Motion(client);
    client.each(Thing, (copy) => copy.ownerID !== "everyone" && motion.control(copy, () => dice.below(1000)));
    client.on("update", () => {
      for (const copy of client.all(Thing)) motion.display(copy);
    });
    client.ready.catch(() => {});
    client.on("error", () => {});
    client.on("status", (_, reason) => {
      if (!reason) return;
      // A cause is an exception that no check saw coming, such as a refused allocation.
      const ending = reason.cause ? `unchecked ${reason.cause}` : reason.code;
      endings.set(ending, (endings.get(ending) ?? 0) + 1);
    });
    clients.push(client);
    return client;
  }
  game.world.on("leave", (_, { cause }) => cause && endings.set(`unchecked ${cause}`, 1));

  let client = connect();
  for (const step of drawn.steps) {
    if (client.status === "closed") client = connect();
    await runSteps(game, [step]);
    for (const [object, facts] of game.alive) {
      if (dice.oneIn(2)) continue;
      const peer = [...game.world.peers].find(({ id }) => id === client.peerID);
      // Only a sole owner sends inputs.
      facts.owner = peer && object.objectID % 2 ? peer : "everyone";
      facts.identity = undefined;
      game.world.setOwner(object, facts.owner);
      if (peer && game.options.rewindMs) game.world.seenBy(peer).display(object);
      const copy = client.get(object.objectID);
      for (const { name, kind } of copy?.constructor.fields ?? []) {
        if (dice.oneIn(2)) copy[name] = kind.make({ dice, targets: [copy], finite: true });
      }
    }
    await game.tick(1);
    same("Buffers stay small", true, process.memoryUsage().arrayBuffers < BUFFER_BYTES);
  }
  mutating = false;
  for (const each of clients) each.close();
  await game.tick(2);
  await checkPromise(game);
}

fc.assert(fc.asyncProperty(cases, fuzz), {
  seed: Number(process.env.SEED),
  numRuns: Number(process.env.CASES),
  endOnFailure: true,
}).then(() => console.log(JSON.stringify(Object.fromEntries(endings))));
