import type { Link } from "synchronisable";

type Handlers = Parameters<Link["listen"]>[0];

/** Messages on their way to one side. They wait for `deliver`, so that receiving is never charged to the sender. */
export class Inbox {
  handlers: Handlers | undefined;
  /** `null` stands for the closing of the link. */
  readonly waiting: (Uint8Array | null)[] = [];

  deliver(): void {
    while (this.handlers && this.waiting.length > 0) {
      const bytes = this.waiting.shift();
      if (bytes) this.handlers.message(bytes);
      else this.handlers.close();
    }
  }
}

/** One end of a connection. The other end has the same two inboxes, swapped. */
export function memoryLink(own: Inbox, other: Inbox, onSend?: (bytes: Uint8Array) => void): Link {
  return {
    send(bytes): void {
      onSend?.(bytes);
      other.waiting.push(bytes);
    },
    close(): void {
      other.waiting.push(null);
    },
    listen(handlers): void {
      own.handlers = handlers;
    },
  };
}
