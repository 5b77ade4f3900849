import { readFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const pageFile = (name: string): string => fileURLToPath(new URL(`../page/${name}`, import.meta.url));

async function bundle(entry: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [pageFile(entry)],
    bundle: true,
    format: "esm",
    // The default target would leave decorators as they are, and browsers cannot parse them.
    target: "es2022",
    sourcemap: "inline",
    write: false,
  });
  return outputFiles[0].text;
}

/** An HTTP server for the page, not yet listening. It serves from memory, so no URL reaches the file system. */
export async function createSite(): Promise<Server> {
  const files = new Map([
    ["/", { type: "text/html", body: await readFile(pageFile("index.html"), "utf8") }],
    ["/style.css", { type: "text/css", body: await readFile(pageFile("style.css"), "utf8") }],
    ["/main.js", { type: "text/javascript", body: await bundle("main.ts") }],
  ]);
  return createServer((request, response) => {
    const file = files.get(request.url?.split("?")[0] ?? "");
    const { type, body } = file ?? { type: "text/plain", body: "Not found" };
    response.writeHead(file ? 200 : 404, { "content-type": `${type}; charset=utf-8`, "cache-control": "no-store" });
    response.end(body);
  });
}
