import { Refusal } from "synchronisable";
import { startLogin } from "synchronisable/cluster";
import { reportToParent, store } from "./member.js";
import type { Account } from "./shared.js";

/** This takes anyone's word. A real game checks a password or a session here. */
function authenticate(name: unknown): Account {
  if (typeof name !== "string" || !/^\w{1,16}$/.test(name)) throw new Refusal("A name is 1 to 16 letters or digits");
  return { name };
}

reportToParent(await startLogin({ store, authenticate, frontEnd: "game" }));
