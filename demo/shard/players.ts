import { createInterface } from "node:readline";
import { Client, viaLogin } from "synchronisable";
import { MAX_TEXT, messages } from "./shared.js";

const BOTS = ["bot1", "bot2", "bot3"];

/** What other players type must not steer the terminal. */
function print(line: string): void {
  console.log(line.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "?"));
}

/** All that a page would need, too. */
async function join(loginUrl: string, name: string): Promise<Client<typeof messages>> {
  const client = new Client({ messages, room: { type: "table" }, ...viaLogin(loginUrl, name) });
  client.handle("heard", ({ from, text, whispered }) => {
    if (name === "you") print(`${from}${whispered ? " whispers" : ""}: ${text}`);
    else if (from === "you") client.send("say", `I heard that in room ${client.roomID}`);
  });
  client.on("status", (status, reason) => status === "closed" && print(`${name} left: ${reason?.message}`));
  await client.ready;
  print(`${name} joined room ${client.roomID}`);
  return client;
}

/** Seats the bots and the person at the terminal, and resolves when the input ends. */
export async function chat(loginUrl: string): Promise<void> {
  for (const name of BOTS) await join(loginUrl, name);
  const you = await join(loginUrl, "you");
  print("Type to talk to every room, or /w bot1 hello to whisper. Ctrl+C ends it all.");
  for await (const line of createInterface(process.stdin)) {
    const [, to, text] = /^\/w (\S+) (.*)/.exec(line) ?? [];
    try {
      if (to) print(`Delivered in room ${await you.request("whisper", { to, text })}`);
      else you.send("say", line.slice(0, MAX_TEXT));
    } catch (error) {
      print((error as Error).message);
    }
  }
}
