import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { TestContext } from "vitest";

/** Runs a demo as its npm script does, on a free port and until the test ends. Returns the address that it prints. */
export async function runDemo(context: TestContext, name: string, env: Record<string, string> = {}): Promise<string> {
  return (await startDemo(context, name, env)).address;
}

export async function startDemo(
  context: Pick<TestContext, "onTestFinished">,
  name: string,
  env: Record<string, string> = {},
) {
  const demo = spawn(process.execPath, ["--import", "tsx", `demo/${name}/main.ts`], {
    cwd: fileURLToPath(new URL("../..", import.meta.url)),
    // WebRTC would gather candidates on the real network, so datagrams are tested only in a namespace.
    env: { ...process.env, HOST: "", PORT: "0", DATAGRAMS: "0", ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(demo, "exit");
  const stop = async (signal: NodeJS.Signals = "SIGTERM") => {
    demo.kill(signal);
    await exited;
  };
  context.onTestFinished(() => stop());
  for await (const line of createInterface(demo.stdout)) {
    const address = line.match(/http:\/\/[\w.]+:\d+/);
    if (address) return { address: address[0], stop };
  }
  throw new Error("The demo ended without printing its address");
}

/** A way to a demo that can be cut, or stalled with its sockets open. Until it is mended, new connections hang. */
export async function startRelay(context: TestContext, address: string) {
  const sockets = new Set<Socket>();
  let open = Promise.resolve();
  let reopen = () => {};
  const relay = createServer(async (near) => {
    sockets.add(near.on("error", () => {}));
    await open;
    const far = connect(Number(new URL(address).port), "localhost");
    sockets.add(far.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  const stall = () => {
    open = new Promise((resolve) => (reopen = resolve));
    for (const socket of sockets) socket.cork();
  };
  const cut = () => {
    stall();
    for (const socket of sockets) socket.destroy();
  };
  const mend = () => {
    for (const socket of sockets) socket.uncork();
    reopen();
  };
  await once(relay.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => {
    relay.close();
    cut();
  });
  return { address: `http://127.0.0.1:${(relay.address() as AddressInfo).port}`, stall, cut, mend };
}
