import { expect, test } from "vitest";
import { launch } from "./launch.js";

test.each(["server", "client"])("mutated frames cost the %s one connection at most, and little memory", (SIDE) => {
  const { status, output } = launch("fuzz.ts", ["--max-old-space-size=96"], { SIDE, CASES: 120, SEED: 1 }, 50_000);
  expect(status, output).toBe(0);
  expect(output).not.toContain("unchecked");
  expect(JSON.parse(output)["protocol-error"]).toBeGreaterThan(100);
});
