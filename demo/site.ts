// What the browser demos share: each serves its page and its socket from one port.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

/** Reads a setting from the environment, and ends the process if it is out of range. */
export function wholeNumber(name: string, fallback: number, max: number): number {
  const text = process.env[name];
  if (!text) return fallback;
  if (!/^\d+$/.test(text) || Number(text) > max) fail(`${name} must be a whole number from 0 to ${max}.`);
  return Number(text);
}

async function bundle(entry: URL, datagrams: boolean): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(entry)],
    bundle: true,
    format: "esm",
    // The default target would leave decorators as they are, and browsers cannot parse them.
    target: "es2022",
    define: { SERVES_DATAGRAMS: `${datagrams}` },
    sourcemap: "inline",
    write: false,
  });
  return outputFiles[0].text;
}

/**
 * Serves `index.html`, `style.css` and, as `/main.js`, the bundled `main.ts` of the folder `page`, on `HOST` and
 * `PORT`. It serves from memory, so no URL reaches the file system. Pass `site` to `serve` as its `server`.
 * `datagrams` tells the page whether to open a lane.
 */
export async function openSite(
  page: URL,
  { datagrams = false }: { datagrams?: boolean } = {},
): Promise<{ site: Server; address: string }> {
  const host = process.env.HOST || "localhost";
  const port = wholeNumber("PORT", 8080, 65_535);
  const files = new Map([
    ["/", { type: "text/html", body: await readFile(new URL("index.html", page), "utf8") }],
    ["/style.css", { type: "text/css", body: await readFile(new URL("style.css", page), "utf8") }],
    ["/main.js", { type: "text/javascript", body: await bundle(new URL("main.ts", page), datagrams) }],
  ]);
  const site = createServer((request, response) => {
    const file = files.get(request.url?.split("?")[0] ?? "");
    const { type, body } = file ?? { type: "text/plain", body: "Not found" };
    response.writeHead(file ? 200 : 404, { "content-type": `${type}; charset=utf-8`, "cache-control": "no-store" });
    response.end(body);
  });
  await once(site.listen(port, host), "listening").catch((error: Error) =>
    fail(`${error.message}\nChoose another PORT or HOST; PORT=0 picks a free port.`),
  );
  // A page that is opened at 0.0.0.0 gets no datagrams.
  const name = host === "0.0.0.0" ? "localhost" : host;
  const address = `http://${name.includes(":") ? `[${name}]` : name}:${(site.address() as AddressInfo).port}`;
  return { site, address };
}
