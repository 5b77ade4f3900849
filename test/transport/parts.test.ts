import { simulate } from "synchronisable/testing";
import { expect, test } from "vitest";
import { ending } from "../support/actors.js";
import { joinTampered } from "../support/wire.js";

test("an empty part ends the connection, as any number of them would fit in one frame", async () => {
  const game = simulate();
  const player = await joinTampered(game);
  const end = ending(player);
  player.toServer([8, 100, 0, 0, 0]);
  player.toServer([9]);
  await game.tick(2);
  expect(end.code).toBe("protocol-error");
});
