import { parseArgs } from "node:util";
import { inOwnProcess } from "../harness/parent.js";
import type { Figures } from "../harness/suite.js";
import { scenes } from "./scenes.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "3" }, size: { type: "string" }, "cpu-prof": { type: "boolean" } },
});
const unknown = positionals.find((name) => !Object.hasOwn(scenes, name));
if (unknown) throw new Error(`There is no scene "${unknown}", only ${Object.keys(scenes).join(", ")}`);

const run = inOwnProcess(new URL("run.ts", import.meta.url));
const nodeFlags = ["--max-old-space-size=512", "--expose-gc"];
const doubled: string[] = [];

console.log(
  "| Beside 100 honest players | Worst tick, ms | Longest frame gap, ms | Memory, MB |\n| --- | --: | --: | --: |",
);
for (const scene of positionals.length > 0 ? positionals : Object.keys(scenes)) {
  for (const size of values.size ? [Number(values.size)] : [1, 10]) {
    const label = scenes[scene].label(size);
    const runs: Figures[] = [];
    for (let i = 0; i < Number(values.runs); i++) {
      const row = { id: scene, title: label, options: { scene, size }, nodeFlags };
      runs.push(await run(row, `stress ${scene}`, { longer: 1, profile: !!values["cpu-prof"] }));
    }
    // The least of the runs: a single tick is easily made longer by the machine, and never shorter.
    const pairs = ["tick", "gap", "memory"].map((name) =>
      [name, `${name}With`].map((key) => Math.min(...runs.map((figures) => figures[key]))),
    );
    if (pairs.slice(0, 2).some(([without, withIt]) => withIt >= 2 * without)) doubled.push(label);
    console.log(`| ${label} | ${pairs.map((pair) => pair.map(Math.round).join(" → ")).join(" | ")} |`);
  }
}
console.log(
  `\nEach is without → with. ${doubled.length > 0 ? `A time has doubled in: ${doubled.join("; ")}.` : "No time has doubled."}`,
);
