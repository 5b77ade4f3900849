import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { run, temporaryFolder } from "../support/packed.js";
import { bundleProgram } from "../support/program.js";

test("the command lists, exports, previews, imports and restores", async () => {
  const program = bundleProgram("src/cluster/ops/command.ts", await temporaryFolder());
  const folder = dirname(program);
  const saves = (...words) => run(folder, process.execPath, program, "saves", ...words, "--sqlite", "game.db");
  await expect(saves("list")).rejects.toThrow("There is no file game.db");
  copyFileSync(new URL("../fixtures/saves/format-1.db", import.meta.url), join(folder, "game.db"));
  expect(await saves("list")).toMatch(/^main {2}tick \d+, migration 0\n$/);
  const exported = JSON.parse(await saves("export", "main"));
  expect(exported).toEqual(
    JSON.parse(readFileSync(new URL("../fixtures/saves/format-1.json", import.meta.url), "utf8")),
  );

  const migration =
    "for (const vault of data.all('Vault')) delete vault.fields.flag; data.get(4).asleep = true; data.add('Key');";
  writeFileSync(join(folder, "migrations.js"), `export const migrations = { 1(data) { ${migration} } };`);
  expect(await saves("preview", "main", "migrations.js")).toBe(
    "Migrations 1 to 1 would run.\nKey: added (1)\nVault's asleep: added (1)\nVault.flag: removed (4)\n",
  );
  await expect(saves("restore", "main")).rejects.toThrow("no copy");

  writeFileSync(join(folder, "one.json"), JSON.stringify({ ...exported, objects: exported.objects.slice(0, 1) }));
  await saves("import", "main", "one.json");
  expect([JSON.parse(await saves("export", "main")).objects.length, await saves("list")]).toEqual([
    1,
    expect.stringContaining("has a copy"),
  ]);
  await saves("restore", "main");
  expect(JSON.parse(await saves("export", "main")).objects).toEqual(exported.objects);
  writeFileSync(join(folder, "bad.json"), JSON.stringify({ ...exported, head: { ...exported.head, format: 9 } }));
  await expect(saves("import", "main", "bad.json")).rejects.toThrow("format 9");
});
