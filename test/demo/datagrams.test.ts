import { expect, test } from "vitest";
import { needChromium } from "../support/browser.js";
import { runInNamespace } from "../support/namespace.js";

test("the football is played over datagrams in Chromium", async (context) => {
  const program = new URL("datagrams-scenario.ts", import.meta.url);
  const { code, lines, errors } = await runInNamespace(context, program, [needChromium(context)]);
  expect(lines, errors).toEqual([
    "up through localhost",
    "up by the interface's address",
    "played while the socket is held",
    "loss measured",
    "up after a reload",
    "down and up with the switch",
    "up after a restart",
  ]);
  expect(code, errors).toBe(0);
});
