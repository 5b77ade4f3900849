// A program: checks CASES cases from SEED, and tells the story of the smallest failure.
import fc from "fast-check";
import { cases, runCase } from "./case.js";

async function main() {
  const seed = Number(process.env.SEED);
  const property = fc.asyncProperty(cases, (drawn) => runCase(drawn));
  const { failed, numRuns, counterexample } = await fc.check(property, { seed, numRuns: Number(process.env.CASES) });
  console.log(`${numRuns} cases from seed ${seed}: ${failed ? "the last one failed" : "all passed"}`);
  if (!failed) return;
  process.exitCode = 1;
  await runCase(counterexample[0], console.log).catch((error) => console.log(error.stack));
}

main();
