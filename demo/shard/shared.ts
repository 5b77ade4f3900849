import { message, t } from "synchronisable";

export const MAX_TEXT = 200;
const name = t.string({ max: 16 });
const text = t.string({ max: MAX_TEXT });

export const messages = {
  /** To everyone in the shard. */
  say: message(text),
  /** To one player. The reply is the ID of their room. */
  whisper: message(t.struct({ to: name, text }), t.string()),
  heard: message(t.struct({ from: name, text, whispered: t.boolean() })),
};

export interface Account {
  name: string;
}
