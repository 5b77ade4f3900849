import { persist } from "synchronisable/storage";
import { simulate } from "synchronisable/testing";
import { expect, onTestFinished } from "vitest";

/** A simulation whose world is saved. `equip` is run on each of its worlds before that is loaded. */
export async function savedGame(storage, options, equip = (_world) => {}, saveOptions = {}) {
  const simulation = simulate(options);
  const errors = [];
  const prepare = async (world) => {
    world.on("error", (error) => errors.push(error));
    equip(world);
    game.save = await persist(world, { storage, ...saveOptions });
  };
  const game = {
    ...simulation,
    save: undefined,
    get world() {
      return simulation.world;
    },
    async join(joinOptions?) {
      const player = await simulation.join(joinOptions);
      player.client.on("error", (error) => errors.push(error));
      return Object.assign(player, { see: (object) => player.client.get(object.objectID) });
    },
    crash: () => simulation.restart(prepare),
    async deploy() {
      await game.save.close();
      return simulation.restart(prepare);
    },
    takeErrors: () => errors.splice(0).map(({ code, message }) => `${code}: ${message}`),
  };
  onTestFinished(() => expect(errors).toEqual([]));
  await prepare(simulation.world);
  return game;
}

/** Starts a call or request, and gives its result or the code of its failure once there is one. */
export function outcomeOf(promise) {
  const outcome = { value: "pending" };
  promise.then(
    (value) => Object.assign(outcome, { value }),
    ({ code }) => Object.assign(outcome, { value: code }),
  );
  return outcome;
}
