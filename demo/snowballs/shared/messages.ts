import { message, t } from "synchronisable";
import { MAX_CHAT_LENGTH } from "./rules.js";

const text = t.string({ max: MAX_CHAT_LENGTH });

export const messages = {
  /** From a page. It does not say who speaks: the server knows. The reply is false if it came too soon. */
  say: message(text, t.boolean()),
  /** To pages. The name is a copy, as a line outlasts its speaker. */
  said: message(t.struct({ name: t.string(), colour: t.int(), text })),
};

export type GameMessages = typeof messages;
