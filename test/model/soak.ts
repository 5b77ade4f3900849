// `CASES=100000 SEED=1 npm run soak`. Half of the cases run without generated code, from the next seed.
import { launch, NO_GENERATED_CODE } from "./launch.js";

const cases = Number(process.env.CASES ?? 100_000);
const seed = Number(process.env.SEED ?? Date.now() % 1e9);

for (const [i, flags] of [[], [NO_GENERATED_CODE]].entries()) {
  const { status, output } = launch("check.ts", ["--max-semi-space-size=64", ...flags], {
    CASES: Math.ceil(cases / 2),
    SEED: seed + i,
  });
  console.log(`${i === 0 ? "With" : "Without"} generated code, ${output}`);
  if (status !== 0) process.exitCode = 1;
}
