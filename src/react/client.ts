import {
  createContext,
  createElement,
  type ReactNode,
  useCallback,
  useContext,
  useEffect,
  useRef,
  useState,
  useSyncExternalStore,
} from "react";
import { Client } from "../client/client.js";
import { type ConnectOptions, dialFor } from "../client/connection/websocket.js";
import type { Status } from "../client/options.js";
import { checkOption, type SyncError } from "../errors.js";
import type { GameMessages, Messages } from "../schema/decorators/message.js";
import type { Dial } from "../transport/link.js";
import { soon } from "../util/clock.js";

/** One client's life in a component. */
interface Attempt<M extends Messages> {
  readonly key: string;
  mounted: boolean;
  client?: Client<M>;
  /** Lets its client dial. */
  rendered?(): void;
}

/** `undefined` stands for no provider, and `null` for one that has no client yet. */
const Context = /* @__PURE__ */ createContext<Client | null | undefined>(undefined);

/** Gives the other hooks their client. Until there is one, they find no objects. */
export function ClientProvider<M extends Messages>({
  client,
  children,
}: {
  client: Client<M> | null | undefined;
  children?: ReactNode;
}): ReactNode {
  return createElement(Context.Provider, { value: (client as Client | undefined) ?? null }, children);
}

export function useClient(): Client<GameMessages> | null {
  const client = useContext(Context);
  checkOption(client !== undefined, "This hook needs a <ClientProvider client={…}> around its component");
  return client as Client<GameMessages> | null;
}

/**
 * Connects while the component is mounted, and again when `url`, `room`, `guest` or `auth` changes. The client is there
 * from before its login, so that handlers are in place for the first messages. `error` is why it has ended.
 */
export function useConnect<M extends Messages = Messages>(
  url: string | URL | Dial | null,
  options: ConnectOptions<M> = {},
): { client: Client<M> | null; error: SyncError | undefined; retry(): void } {
  const [retries, setRetries] = useState(0);
  const { room, guest, auth } = options;
  const key = JSON.stringify([typeof url === "function" || url, room, guest, auth, retries]);
  const [state, setState] = useState<{ key: string; client?: Client<M>; error?: SyncError }>();
  // Options are written inline, so they are new at every render.
  const latest = useRef({ url, options });
  useEffect(() => {
    latest.current = { url, options };
  });
  const attempts = useRef<Attempt<M>>(undefined);
  useEffect(() => {
    // StrictMode and Fast Refresh end an effect and start it again at once, and that must not make another player.
    const attempt: Attempt<M> = attempts.current?.key === key ? attempts.current : { key, mounted: true };
    const open = (): void => {
      const { url, options } = latest.current;
      if (!attempt.mounted || attempt.client || url === null) return;
      const { filters, datagrams, auth, ...rest } = options;
      const dial =
        typeof url === "function"
          ? (redirect?: string) => (latest.current.url as Dial)(redirect)
          : dialFor(url, { filters, datagrams });
      const readAuth = (): unknown => (latest.current.options.auth as () => unknown)();
      // A quick server's first messages could otherwise come before React has run the effects that handle them.
      const rendering = new Promise<void>((resolve) => (attempt.rendered = resolve));
      const client = new Client({
        ...rest,
        auth: typeof auth === "function" ? readAuth : auth,
        dial: (redirect) => rendering.then(() => dial(redirect)),
      });
      attempt.client = client;
      client.on(
        "status",
        (status, error) => status === "closed" && attempt.mounted && setState({ key, client, error }),
      );
      setState({ key, client });
    };
    attempts.current = Object.assign(attempt, { mounted: true });
    soon(() => {
      try {
        open();
      } catch (error) {
        setState({ key, error: error as SyncError });
      }
    });
    return () => {
      attempt.mounted = false;
      soon(() => {
        if (attempt.mounted) return;
        if (attempts.current === attempt) attempts.current = undefined;
        attempt.client?.close();
        setState((shown) => (shown?.key === key ? undefined : shown));
      });
    };
  }, [key]);
  const retry = useCallback(() => setRetries((count) => count + 1), []);
  const current = state?.key === key ? state : undefined;
  const client = current?.client ?? null;
  useEffect(() => {
    if (client && attempts.current?.client === client) attempts.current.rendered?.();
  }, [client]);
  return { client, error: current?.error, retry };
}

function useClientState<T>(event: "status" | "stall", read: (client: Client) => T, without: T): T {
  const client = useClient() as Client | null;
  const subscribe = useCallback((changed: () => void) => client?.on(event, changed) ?? (() => {}), [client, event]);
  return useSyncExternalStore(
    subscribe,
    () => (client ? read(client) : without),
    () => without,
  );
}

export function useStatus(): Status {
  return useClientState<Status>("status", ({ status }) => status, "connecting");
}

export function useStalled(): boolean {
  return useClientState("stall", ({ stalled }) => stalled, false);
}
