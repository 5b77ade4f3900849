/// <reference types="vite/client" />
import { type ReactNode, useEffect, useState } from "react";
import { ClientProvider, useClient, useConnect } from "synchronisable/react";
import { classes } from "../shared/classes.js";
import { accountFor, lastAccount } from "./account.js";
import { Sprites } from "./art/sprites.js";
import { Game } from "./game.js";
import { Login } from "./login.js";

export function App(): ReactNode {
  const [account, setAccount] = useState(lastAccount);
  const { client, error, retry } = useConnect(account && "/play", { classes, auth: account });

  function enter(name: string): void {
    if (name === account?.name) retry();
    else setAccount(accountFor(name));
  }

  return (
    <ClientProvider client={client}>
      <Sprites />
      {account && !error ? <Game /> : <Login name={account?.name ?? ""} error={error} onEnter={enter} />}
      {import.meta.env.DEV && <Inspector />}
    </ClientProvider>
  );
}

function Inspector(): null {
  const client = useClient();
  useEffect(() => {
    if (!client) return;
    const panel = import("synchronisable/inspect").then(({ inspect }) => inspect(client, { open: false }));
    return () => void panel.then((inspector) => inspector.remove());
  }, [client]);
  return null;
}
