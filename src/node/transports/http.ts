import type { Duplex } from "node:stream";

/** As in Node's own parser, which cannot be used here: it gives up a socket only for an upgrade. */
const HEAD_BYTES = 16 * 1024;
/** The last four bytes of a head: CR LF CR LF. */
const HEAD_END = 0x0d0a0d0a;

export const FORBIDDEN_ORIGIN = "This origin is not allowed: add it to the origins option of serve()";
export const NO_SUCH_PATH = "No game is served at this path";

export interface Head {
  /** The request line or the status line. */
  line: string;
  /** By lower-case name. */
  headers: Record<string, string>;
}

function parseHead(text: string): Head | undefined {
  const [line, ...fields] = text.split("\r\n").slice(0, -2);
  const headers = new Map<string, string>();
  for (const field of fields) {
    const match = /^([\w!#$%&'*+.^`|~-]+):(.*)$/.exec(field);
    if (!match) return undefined;
    const [name, value] = [match[1].toLowerCase(), match[2].trim()];
    headers.set(name, headers.has(name) ? `${headers.get(name)}${name === "cookie" ? ";" : ","} ${value}` : value);
  }
  return { line, headers: Object.fromEntries(headers) };
}

/** Gives `done` an HTTP head, or nothing for a malformed or overlong one. What follows stays in the paused socket. */
export function readHead(socket: Duplex, done: (head: Head | undefined) => void): void {
  let text = "";
  let last = 0;
  const read = (chunk: Buffer): void => {
    let at = 0;
    while (last !== HEAD_END && at < chunk.length && text.length + at < HEAD_BYTES) last = (last << 8) | chunk[at++];
    text += chunk.toString("latin1", 0, at);
    if (last !== HEAD_END && text.length < HEAD_BYTES) return;
    socket.pause().off("data", read);
    if (at < chunk.length) socket.unshift(chunk.subarray(at));
    done(last === HEAD_END ? parseHead(text) : undefined);
  };
  socket.on("data", read);
}

/** Answers a request with a line of text, and closes its socket. */
export function answer(socket: Duplex, status: string, text: string): void {
  socket.on("error", () => {});
  const headers = `Connection: close\r\nContent-Type: text/plain\r\nContent-Length: ${text.length}`;
  socket.resume().end(`HTTP/1.1 ${status}\r\n${headers}\r\n\r\n${text}`, () => socket.destroy());
}
