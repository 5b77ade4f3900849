import { t, toClient, World } from "synchronisable";
import { checkDeploy, describeGame } from "synchronisable/testing";
import { expect, test } from "vitest";
import { classWith } from "../support/versions.js";

test("a name that has passed to a new field or class is judged as loading treats it", () => {
  const live = describeGame(new World({ classes: { Chest: classWith({ gold: [0, toClient, t.int()] }) } }));
  const savesWith = (silver, gold) => {
    const Box = classWith({ silver: [0, toClient, silver, { was: "gold" }], gold: [0, toClient, gold] });
    return checkDeploy(live, new World({ classes: { Box, Chest: classWith({}) }, was: { Box: "Chest" } })).saves;
  };
  expect(savesWith(t.int(), t.int({ max: 9 }))).toEqual([]);
  expect(savesWith(t.int({ max: 9 }), t.int())).toEqual([expect.stringMatching(/^Box.silver was/)]);
});
