import type { Link } from "synchronisable";
import { vi } from "vitest";

export const bytesOf = (text: string) => new TextEncoder().encode(text);
export const textOf = (bytes: Uint8Array) => new TextDecoder().decode(bytes);

/** A link into a world with no client behind it. `reason()` is the last thing that it was sent, once it is closed. */
export function rawLink(world) {
  let handlers: Parameters<Link["listen"]>[0];
  let last: Uint8Array;
  let closed = false;
  world.accept({
    send: (bytes) => {
      last = bytes;
    },
    close: () => {
      closed = true;
    },
    listen: (given) => {
      handlers = given;
    },
  });
  return {
    send: (bytes) => handlers.message(Uint8Array.from(bytes)),
    reason: () => (closed ? JSON.parse(textOf(last.subarray(1))) : undefined),
  };
}

/** Joins a player whose packets pass through `up` and `down`, and who can have any bytes put on its link. */
export async function joinTampered(
  { world, join },
  { up = (bytes) => bytes, down = (bytes) => bytes, ...options } = {},
) {
  const accept = world.accept.bind(world);
  const inject = {};
  vi.spyOn(world, "accept").mockImplementationOnce((link) => {
    inject.toClient = (bytes) => link.send(Uint8Array.from(bytes));
    accept({
      send: (bytes) => link.send(down(bytes)),
      close: link.close,
      listen({ message, close }) {
        inject.toServer = (bytes) => message(Uint8Array.from(bytes));
        link.listen({ message: (bytes) => message(up(bytes)), close });
      },
    });
  });
  return Object.assign(await join(options), inject);
}

/** The hello and the login that an honest client sends. */
export async function greeting({ dial, settle }) {
  const packets: Uint8Array[] = [];
  const { client, network } = dial();
  network.tap((way, bytes) => way === "up" && packets.push(bytes));
  await settle();
  await settle(client.close());
  return { hello: packets[0], login: packets[1] };
}
