// A program: checks CASES cases from SEED, and tells the story of the smallest failure. CASE runs that one again.
import fc from "fast-check";
import { cases, runCase } from "./case.js";

async function main() {
  if (process.env.CASE) return runCase(JSON.parse(process.env.CASE), console.log);
  const seed = Number(process.env.SEED);
  const property = fc.asyncProperty(cases, (drawn) => runCase(drawn));
  const { failed, numRuns, counterexample } = await fc.check(property, { seed, numRuns: Number(process.env.CASES) });
  console.log(`${numRuns} cases from seed ${seed}: ${failed ? "the last one failed" : "all passed"}`);
  if (!failed) return;
  process.exitCode = 1;
  console.log(`CASE='${JSON.stringify(counterexample[0])}'`);
  await runCase(counterexample[0], console.log).catch((error) => console.log(error.stack));
}

main();
