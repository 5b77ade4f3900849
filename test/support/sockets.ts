import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createConnection } from "node:net";
import { connect as connectTls } from "node:tls";
import { message, t, World } from "synchronisable";
import { connect, serve } from "synchronisable/node";
import { Actor, classes } from "./actors.js";

/** A new self-signed certificate, with its key. */
export function certificate(names = "DNS:localhost,IP:127.0.0.1") {
  const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test -keyout -`;
  const values = [...command.split(" "), "-addext", `subjectAltName=${names}`];
  const [key, cert] = execFileSync("openssl", values, { encoding: "utf8", stdio: "pipe" }).split(/(?=-----BEGIN)/);
  return { key, cert };
}

export const messages = { echo: message(t.string({ max: 60_000 }), t.string({ max: 60_000 })) };

export const next = (source, event) => new Promise((resolve) => source.on(event, (...values) => resolve(values)));

/** A world on a free port, which gives each peer an actor and echoes. All is closed when `test` ends. */
export async function hosted(test, options = {}, settings = {}) {
  const world = new World({ classes, messages, tickRate: 100, ...settings });
  world.on("join", (peer) => world.spawn(new Actor(), { owner: peer }));
  world.handle("echo", (text) => text);
  const server = await serve(world, { port: 0, ...options });
  test.onTestFinished(() => server.close());
  const tls = options.tls && { ca: options.tls.cert };
  return {
    world,
    server,
    async join(overrides = {}, url = server.url) {
      const client = await connect(url, { classes, messages, tls, filters: options.filters, ...overrides });
      test.onTestFinished(() => client.close());
      return client;
    },
    /** A socket that has said nothing but, if `secure`, its TLS handshake. `ended` gives all that it was sent. */
    async socket(secure = !!tls) {
      const address = { host: "127.0.0.1", port: server.port };
      const socket = secure ? connectTls({ ...address, ...tls }) : createConnection(address);
      test.onTestFinished(() => void socket.destroy());
      let heard = "";
      socket.on("error", () => {}).on("data", (chunk) => (heard += chunk.toString("latin1")));
      const closed = next(socket, "close").then(() => heard);
      await once(socket.setNoDelay(), secure ? "secureConnect" : "connect");
      return Object.assign(socket, { ended: closed });
    },
  };
}

/** Something to give `serve` in place of a world, which hands the test each link as it comes. */
export function switchboard(accept, { tickMs = 0, ...limits } = {}) {
  const links = [];
  const stop = () => {
    for (const link of links) link.close();
  };
  const { host } = new World({ limits });
  return {
    host: { ...host, tickMs, start() {}, stop },
    accept(link) {
      links.push(link);
      accept(link);
    },
  };
}
