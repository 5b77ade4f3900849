import { expect, test } from "vitest";
import { launch, NO_GENERATED_CODE } from "./launch.js";

test.each([
  ["with", [], 1],
  ["without", [NO_GENERATED_CODE], 2],
])("every client of a random game ends up with what it may see, %s generated code", (_, flags, SEED) => {
  const { output } = launch("check.ts", flags, { CASES: 400, SEED }, 50_000);
  expect(output).toBe(`400 cases from seed ${SEED}: all passed`);
});
