import { useEffect, useRef } from "react";
import type { Client } from "../client/client.js";
import type { Answer, BodyOf, GameMessages } from "../schema/decorators/message.js";
import { StateMap } from "../util/state-map.js";
import { useClient } from "./client.js";

type Listener = (body: unknown) => unknown;

/** A message has one handler on a client, which these components share. */
const shared = /* @__PURE__ */ new StateMap<Client, Map<string, { listeners: Set<Listener>; remove(): void }>>(
  () => new Map(),
);

function listen(client: Client, name: string, listener: Listener): () => void {
  const handlers = shared.of(client);
  const listeners = handlers.get(name)?.listeners ?? new Set();
  const handle: Listener = (body) => [...listeners].map((each) => each(body)).find((reply) => reply !== undefined);
  if (listeners.size === 0) handlers.set(name, { listeners, remove: client.handle(name, handle) });
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) handlers.get(name)?.remove();
  };
}

/** Handles a message while the component is mounted. Several may, and the first that returns something gives the reply. */
export function useMessage<Name extends keyof GameMessages & string>(
  name: Name,
  handler: (body: BodyOf<GameMessages[Name]>) => Answer<GameMessages[Name]>,
): void {
  const client = useClient() as Client | null;
  const latest = useRef(handler as Listener);
  useEffect(() => {
    latest.current = handler as Listener;
  });
  useEffect(() => (client ? listen(client, name, (body) => latest.current(body)) : undefined), [client, name]);
}
