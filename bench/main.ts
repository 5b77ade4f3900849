import { parseArgs } from "node:util";
import { describeMachine, formatTable } from "./harness/report.js";
import type { Figures, Results, Row, RunSettings, Suite } from "./harness/suite.js";
import { bundle } from "./suites/bundle.js";
import { chests } from "./suites/chests.js";
import { churn } from "./suites/churn.js";
import { collections } from "./suites/collections.js";
import { containment } from "./suites/containment.js";
import { io } from "./suites/io.js";
import { load } from "./suites/load.js";
import { loss } from "./suites/loss.js";
import { matches as smallMatches } from "./suites/matches.js";
import { memory } from "./suites/memory.js";
import { messages } from "./suites/messages.js";
import { accuracy, display, replays } from "./suites/motion.js";
import { rooms } from "./suites/rooms.js";
import { saving } from "./suites/saving.js";
import { state } from "./suites/state.js";
import { versions } from "./suites/versions.js";
import { views } from "./suites/views.js";

const suites: Suite[] = [
  state,
  views,
  smallMatches,
  collections,
  chests,
  containment,
  memory,
  messages,
  accuracy,
  display,
  replays,
  churn,
  load,
  io,
  loss,
  rooms,
  saving,
  versions,
  bundle,
];

const usage = `npm run bench -- [suite | row | suite/row]... [--only contender] [--longer factor] [--cpu-prof]

  --only       run one contender, such as "ours" or "colyseus"
  --longer     take this many times more samples
  --cpu-prof   write a profile of each process to bench/dist/

${suites.map((suite) => `${suite.id}${suite.onRequest ? " (only when named)" : ""}: ${suite.rows.map((row) => row.id).join(" ")}`).join("\n")}`;

const { values: flags, positionals: filters } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string" },
    longer: { type: "string" },
    "cpu-prof": { type: "boolean" },
    help: { type: "boolean" },
  },
});
const settings: RunSettings = { longer: Number(flags.longer ?? 1), profile: flags["cpu-prof"] ?? false };

function matches(filter: string, suite: Suite, row: Row): boolean {
  return [suite.id, row.id, `${suite.id}/${row.id}`].includes(filter);
}

function findMistake(): string | undefined {
  const stray = filters.find(
    (filter) => !suites.some((suite) => suite.rows.some((row) => matches(filter, suite, row))),
  );
  if (stray !== undefined) return `No suite or row is called "${stray}".`;
  const { only } = flags;
  if (only && !suites.some((suite) => only in suite.contenders)) return `No contender is called "${only}".`;
  if (!(settings.longer > 0)) return "--longer takes a positive number.";
  return undefined;
}

/** One process at a time, so that contenders never compete for a core. */
async function runSuite(suite: Suite): Promise<Results> {
  const results: Results = {};
  for (const row of suite.rows) {
    const wanted = filters.length > 0 ? filters.some((filter) => matches(filter, suite, row)) : !suite.onRequest;
    if (!wanted) continue;
    for (const [name, contender] of Object.entries(suite.contenders)) {
      if (flags.only && flags.only !== name) continue;
      const label = `${suite.id}/${row.id} ${name}`;
      const figures = await contender(row, label, settings);
      results[row.id] = { ...results[row.id], [name]: figures };
      logProgress(label, figures);
    }
  }
  return results;
}

/** On stderr, so that stdout is Markdown and nothing else. */
function logProgress(label: string, figures: Figures): void {
  const parts = Object.entries(figures).map(([key, value]) => `${key}=${Number(value.toPrecision(4))}`);
  console.error(label.padEnd(28), parts.join(" "));
}

const mistake = findMistake();
if (mistake) {
  console.error(`${mistake}\n\n${usage}`);
  process.exitCode = 1;
} else if (flags.help) {
  console.log(usage);
} else {
  const tables: string[] = [];
  for (const suite of suites) {
    const results = await runSuite(suite);
    if (Object.keys(results).length > 0) tables.push(formatTable(suite, results));
  }
  console.log(["", describeMachine(), ...tables].join("\n\n"));
}
