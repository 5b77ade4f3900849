import { once } from "node:events";
import { Client, type Link } from "synchronisable";
import { WebSocket } from "ws";
import { shared, Walker } from "./game.js";

export interface Crowd {
  url: string;
  /** The number of the first visitor. */
  first: number;
  count: number;
}

const AT_ONCE = 50;

interface Visitor {
  client: Client<typeof shared.messages>;
  /** Destroys the socket, with no goodbye. */
  cut(): void;
}

async function arrive(url: string, number: number, reconnect: boolean): Promise<Visitor> {
  let latest: WebSocket;
  const dial = async (): Promise<Link> => {
    const socket = new WebSocket(url);
    latest = socket;
    await once(socket, "open");
    return {
      send: (bytes) => socket.send(bytes),
      close: () => socket.close(),
      listen: ({ message, close }) => void socket.on("message", message).on("close", close).on("error", close),
    };
  };
  const client = new Client({ ...shared, auth: `visitor ${number}`, reconnect, dial });
  client.handle("chat", () => {});
  client.handle("unanswered", () => new Promise<number>(() => {}));
  await client.ready;
  return { client, cut: () => latest.terminate() };
}

async function play({ client }: Visitor): Promise<void> {
  const [walker] = client.owned(Walker);
  walker.x++;
  client.send("chat", "Hello");
  await walker.pick("pebble");
}

/** Of every ten, three leave by a cut, one is cut and resumes, one reloads, and five just say goodbye. */
async function visit(url: string, number: number): Promise<void> {
  const kind = number % 10;
  let visitor = await arrive(url, number, kind === 3);
  await play(visitor);
  if (kind < 3) return visitor.cut();
  if (kind === 3) visitor.cut();
  if (kind === 4) visitor = await arrive(url, number, false);
  if (kind <= 4) await play(visitor);
  visitor.client.close();
}

export async function sendCrowd({ url, first, count }: Crowd): Promise<number> {
  let sent = 0;
  const lane = async (): Promise<void> => {
    while (sent < count) await visit(url, first + sent++);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  return sent;
}
