// Installs each named folder's dependencies when they are missing or stale, so that a fresh clone needs one command.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const folders = process.argv.length > 2 ? process.argv.slice(2) : ["."];

for (const folder of folders) {
  const installed = modified(join(folder, "node_modules", ".package-lock.json"));
  if (installed < modified(join(folder, "package-lock.json"))) {
    execSync("npm ci --include=dev --no-audit --no-fund", { cwd: folder, stdio: "inherit" });
  }
}
