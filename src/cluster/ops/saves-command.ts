import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { checkOption } from "../../errors.js";
import type { Entry } from "../../storage/backends/storage.js";
import { postgresStorage, sqliteStorage } from "../../storage/backends/thread.js";
import type { Head, Progress } from "../../storage/format/records.js";
import { exportSave, importSave, previewMigration, restoreCopy } from "../../storage/tools.js";
import type { RoomRecord } from "../rooms/room-save.js";

export const SAVES_USAGE = `  saves list                     List the saves
  saves export <key>             Print one as JSON
  saves import <key> <file>      Store one from JSON. What it replaces becomes the copy
  saves preview <key> <module>   Say what the module's exported migrations would change
  saves restore <key>            Swap a save with the copy made before its last migration or import

  --sqlite <file>                saves: the SQLite file
  --postgres <url>               saves: the database. Default: DATABASE_URL`;

const OPERANDS: Record<string, number> = { list: 0, export: 1, import: 2, preview: 2, restore: 1 };

export async function runSaves(args: string[], print: (line: string) => void): Promise<void> {
  const options = { sqlite: { type: "string" }, postgres: { type: "string" }, json: { type: "boolean" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const [action = "list", key, file] = positionals;
  checkOption(OPERANDS[action] === Math.max(0, positionals.length - 1), `saves takes one of these:\n${SAVES_USAGE}`);
  const url = values.postgres ?? process.env.DATABASE_URL;
  checkOption(!!(values.sqlite ?? url), "Say where the saves are, with --sqlite, --postgres or DATABASE_URL");
  checkOption(!values.sqlite || action === "import" || existsSync(values.sqlite), `There is no file ${values.sqlite}`);
  const storage = values.sqlite ? sqliteStorage(values.sqlite) : postgresStorage(url as string);
  try {
    if (action === "list") {
      for (const entry of await storage.list({})) if (entry.head) print(describe(entry, !!values.json));
    } else if (action === "export") {
      print(JSON.stringify(await exportSave(storage, key)));
    } else if (action === "import") {
      await importSave(storage, key, JSON.parse(await readFile(file, "utf8")));
    } else if (action === "restore") {
      await restoreCopy(storage, key);
    } else {
      const { migrations, makeWorld } = await import(pathToFileURL(file).href);
      checkOption(!!migrations, `${file} has to export migrations, and may export makeWorld`);
      for (const line of await previewMigration(storage, key, migrations, await makeWorld?.())) print(line);
    }
  } finally {
    await storage.close();
  }
}

function describe({ key, head, progress, room, leaseUntil, now, hasCopy }: Entry, json: boolean): string {
  const { migration } = JSON.parse(head as string) as Head;
  const { tick } = JSON.parse(progress as string) as Progress;
  const { type, key: roomKey } = JSON.parse(room ?? "{}") as Partial<RoomRecord>;
  const inUse = leaseUntil > now;
  if (json) return JSON.stringify({ key, tick, migration, inUse, hasCopy, type, roomKey });
  const notes = [
    `tick ${tick}`,
    `migration ${migration}`,
    type && `room of type ${type}`,
    roomKey && `key ${roomKey}`,
    inUse && "in use",
    hasCopy && "has a copy",
  ];
  return `${key}  ${notes.filter(Boolean).join(", ")}`;
}
