/*
 * The package as a user gets it. This file is also vitest's global setup, which only makes an empty folder: the first
 * test file that asks does the packing and installing there, and the others wait for it.
 */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, readFile, realpath, rename, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    scratch: string;
  }
}

const checkout = fileURLToPath(new URL("../..", import.meta.url));

/** A test or hook that may be the first to ask for the package needs this long. */
export const INSTALL_MS = 300_000;

export async function setup(project: TestProject): Promise<() => Promise<void>> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), "synchronisable-")));
  let runs = 0;
  const renew = (): void => project.provide("scratch", join(folder, `run-${++runs}`));
  renew();
  project.onTestsRerun(renew);
  return () => rm(folder, { recursive: true, force: true });
}

async function scratch(): Promise<string> {
  // The global setup cannot import vitest.
  const folder = (await import("vitest")).inject("scratch");
  await mkdir(folder, { recursive: true });
  return folder;
}

/** Resolves to what the command printed. Git's variables are dropped: inside a hook they point at the checkout. */
export async function run(cwd: string, command: string, ...values: string[]): Promise<string> {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^GIT_(DIR|INDEX|WORK)/.test(name)));
  try {
    return (await promisify(execFile)(command, values, { cwd, env, timeout: INSTALL_MS })).stdout;
  } catch (cause) {
    // Compilers print their errors on stdout, which the message leaves out.
    const { message, stdout } = cause as Error & { stdout?: string };
    throw new Error(`${message}\n${stdout ?? ""}`, { cause });
  }
}

/** Writes files, by their paths inside `folder`. */
export async function writeFiles(folder: string, files: Record<string, string>): Promise<void> {
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }
}

/** An empty folder outside the checkout, removed when the test run ends. */
export async function temporaryFolder(): Promise<string> {
  return mkdtemp(join(await scratch(), "folder-"));
}

/** The working tree with nothing installed or built. Packing the checkout itself would rewrite its `dist` under others. */
export async function copyOfCheckout(): Promise<string> {
  const folder = await temporaryFolder();
  const filter = (path: string): boolean =>
    path === checkout || !["node_modules", "dist", ".git"].includes(basename(path));
  await cp(checkout, folder, { recursive: true, filter });
  return folder;
}

/** A new ES module project that has run `npm install <source>`. */
export async function install(source: string): Promise<string> {
  const folder = await temporaryFolder();
  await writeFiles(folder, { "package.json": '{ "private": true, "type": "module" }' });
  await run(folder, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source);
  return folder;
}

export interface Packed {
  tarball: string;
  /** A project with the tarball installed. Test files share it, so write only into a `packedProject`. */
  folder: string;
}

async function packAndInstall(): Promise<Packed> {
  const copy = await copyOfCheckout();
  await symlink(join(checkout, "node_modules"), join(copy, "node_modules"), "junction");
  const printed = await run(copy, "npm", "pack");
  const tarball = join(copy, printed.trim().split("\n").at(-1) ?? "");
  return { tarball, folder: await install(tarball) };
}

/** Packs and installs once in a test run, however many files ask. */
export async function packed(): Promise<Packed> {
  const folder = await scratch();
  const outcome = join(folder, "packed.json");
  // Making a folder is atomic, so exactly one caller gets its path back.
  if (await mkdir(join(folder, "packing"), { recursive: true })) {
    const result = await packAndInstall().catch((error: Error) => ({ failure: error.message }));
    await writeFile(`${outcome}.part`, JSON.stringify(result));
    await rename(`${outcome}.part`, outcome);
  }
  while (!existsSync(outcome)) await setTimeout(50);
  const result = JSON.parse(await readFile(outcome, "utf8"));
  if (result.failure) throw new Error(result.failure);
  return result;
}

/** A folder of the caller's own, holding `files`, in which `synchronisable` is the installed tarball. */
export async function packedProject(files: Record<string, string> = {}): Promise<string> {
  const folder = await mkdtemp(join((await packed()).folder, "project-"));
  await writeFiles(folder, files);
  return folder;
}
