import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import type { Results, Suite } from "./suite.js";

/** A figure below this is the cost of measuring, and a ratio with it would mean nothing. */
const RESOLUTION = 0.0005;

export function describeMachine(): string {
  const manifest: { dependencies: Record<string, string> } = JSON.parse(
    readFileSync(new URL("../package.json", import.meta.url), "utf8"),
  );
  const peers = Object.entries(manifest.dependencies).map(([name, version]) => `\`${name}\` ${version}`);
  const machine = `${process.platform} ${process.arch}, ${cpus().length} × ${cpuModel()}`;
  return `Node ${process.versions.node} on ${machine}, beside ${peers.join(", ")}. A ratio above 1 is in our favour.`;
}

/** Node 20 does not know the names of ARM cores on Linux. */
function cpuModel(): string {
  const model = cpus()[0]?.model;
  if (model && model !== "unknown") return model;
  return spawnSync("lscpu", { encoding: "utf8" }).stdout?.match(/^Model name:\s*(.+)$/m)?.[1] ?? "unknown CPU";
}

export function formatTable(suite: Suite, results: Results): string {
  const [us, ...peers] = Object.keys(suite.contenders);
  const header = suite.columns.flatMap(({ title }) => [`${title}: ${us}`, ...peers.flatMap((peer) => [peer, "ratio"])]);
  const lines = [
    ["", ...header],
    ["---", ...header.map(() => "--:")],
  ];
  for (const row of suite.rows) {
    const measured = results[row.id];
    if (!measured) continue;
    const cells = suite.columns.flatMap(({ figure, moreIsBetter }) => {
      const ours = measured[us]?.[figure];
      const others = peers.flatMap((peer) => {
        const theirs = measured[peer]?.[figure];
        return [formatNumber(theirs), moreIsBetter ? formatRatio(ours, theirs) : formatRatio(theirs, ours)];
      });
      return [formatNumber(ours), ...others];
    });
    lines.push([row.title, ...cells]);
  }
  const table = lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  return [`### ${suite.title}`, table, ...(suite.notes?.(results) ?? [])].join("\n\n");
}

function formatNumber(value: number | undefined): string {
  if (value === undefined) return "–";
  const maximumFractionDigits = value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3;
  return value.toLocaleString("en", { maximumFractionDigits });
}

function formatRatio(above = 0, below = 0): string {
  if (above < RESOLUTION || below < RESOLUTION) return "–";
  return `${formatNumber(above / below)}×`;
}
