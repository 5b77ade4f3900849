import { type SimulateOptions, simulate } from "synchronisable/testing";
import { expect, onTestFinished } from "vitest";

/** A simulation in which an error that the test does not ask for with `takeErrors` fails it. */
export function play(options: SimulateOptions) {
  const simulation = simulate(options);
  const errors = [];
  simulation.world.on("error", (error) => errors.push(error));
  onTestFinished(() => expect(errors).toEqual([]));
  const equip = (player) => {
    player.client.on("error", (error) => errors.push(error));
    /** This client's copy of a server's object. */
    player.see = (object) => player.client.get(object.objectID);
    return player;
  };
  return {
    ...simulation,
    join: async (joinOptions?) => equip(await simulation.join(joinOptions)),
    dial: (joinOptions?) => equip(simulation.dial(joinOptions)),
    /** The errors reported so far on either side, as `code: message`. */
    takeErrors: () => errors.splice(0).map(({ code, message }) => `${code}: ${message}`),
  };
}

/** Collects the frames that a player is sent from now on, leaving out heartbeats and acknowledgements. */
export function framesTo(player, way = "down") {
  const frames: Uint8Array[] = [];
  player.network.tap((sent, bytes) => sent === way && [4, 8, 9].includes(bytes[0]) && frames.push(bytes));
  return frames;
}

export const sizeOf = (frames: Uint8Array[]) => frames.reduce((sum, bytes) => sum + bytes.length, 0);

export const failure = (code: string, text: string | RegExp = "") =>
  expect.objectContaining({
    code,
    message: typeof text === "string" ? expect.stringContaining(text) : expect.stringMatching(text),
  });
