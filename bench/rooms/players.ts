import { type Client, connect } from "synchronisable";
import { classes } from "./game.js";

export interface Crowd {
  url: string;
  /** Tells its players from those of other crowds. */
  name: string;
  count: number;
  /** Whether each makes a room of its own. */
  create: boolean;
}

/** Enough logins under way that their wait for a tick does not set the pace. */
const AT_ONCE = 200;
const staying: Client[] = [];

/** Joins them all, and leaves them connected. */
export async function sendCrowd({ url, name, count, create }: Crowd): Promise<number> {
  let next = 0;
  async function lane(): Promise<void> {
    while (next < count) {
      staying.push(await connect(url, { classes, auth: `${name} ${next++}`, room: { type: "table", create } }));
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  return staying.length;
}
