import { basename, posix } from "node:path";
import querystring from "node:querystring";

const DATABASE = /\.(db|sqlite3?)(-wal|-shm|-journal)?([^\w.-]|$)/;

/** Vite hands out any file of the project, and a save is one. */
export class SaveFiles {
  private readonly names = new Set<string>();

  add(file: string): void {
    this.names.add(basename(file).toLowerCase());
  }

  /** Whether it asks for one that the game has named, or for what looks like one that it has yet to name. */
  isAskedFor(url: string): boolean {
    const text = querystring.unescape(url).toLowerCase().replaceAll("\\", "/");
    const name = posix.basename(posix.normalize(text.split(/[?#]/)[0]));
    return DATABASE.test(text) || this.names.has(name) || this.names.has(name.replace(/-(wal|shm|journal)$/, ""));
  }
}
