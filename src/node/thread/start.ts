import { Worker, type WorkerOptions } from "node:worker_threads";

/** Starts a worker on the module `name`, which lies beside the one at `url`. */
export function startWorker(url: string, name: string, given: WorkerOptions): Worker {
  // The process's own flags may be ones that a worker refuses, such as --input-type.
  const options = { ...given, execArgv: [] };
  if (!url.endsWith(".ts")) return new Worker(new URL(`./${name}.js`, url), options);
  // In a checkout, whatever compiled this file does not reach into workers.
  const tsx = JSON.stringify(new URL("../../../node_modules/tsx/dist/esm/api/index.mjs", import.meta.url));
  const source = JSON.stringify(new URL(`./${name}.ts`, url));
  return new Worker(`import(${tsx}).then(({ register }) => register() && import(${source}))`, {
    ...options,
    eval: true,
  });
}
