import { Client, dialWebSocket, type RoomRequest, type SyncError } from "synchronisable";
import { byID, notify } from "../../common/dom.js";
import { classes, SOCKET_PATH } from "../shared.js";
import { excuseFor } from "./excuses.js";
import { drawLobby, drawTable } from "./views.js";

const LOBBY = { type: "lobby" };
const RETRY_MS = 1500;
const url = location.origin.replace(/^http/, "ws") + SOCKET_PATH;

const name = byID<HTMLInputElement>("name");
name.value = sessionStorage.name ?? "";
name.oninput = (): void => sessionStorage.setItem("name", name.value);

// It is in storage only between two pages, or a duplicated tab would sit down opposite this one.
let tableID: string = sessionStorage.table ?? "";
addEventListener("pageshow", () => sessionStorage.removeItem("table"));
addEventListener("pagehide", () => sessionStorage.setItem("table", tableID));

let current: Client | undefined;

function showLink(text: string): void {
  byID("link").textContent = text;
}

function showScreen(atTable: boolean): void {
  const leaving = byID(atTable ? "lobby" : "table");
  const changing = !leaving.hidden;
  leaving.hidden = true;
  byID(atTable ? "table" : "lobby").hidden = false;
  if (changing) byID(atTable ? "draw" : "create").focus();
}

/** The lobby's controls stay on the screen until there is a table to show, however long that takes. */
async function enter(room: RoomRequest): Promise<void> {
  const atTable = room !== LOBBY;
  // Not `connect`, as a client that is still connecting must be closed too: two at once would be two guests.
  current?.close();
  const client = new Client({ classes, auth: name.value, room, dial: () => dialWebSocket(url) });
  current = client;
  if (!("id" in room)) tableID = "";
  showScreen(false);
  byID("tables").replaceChildren();
  showLink("Connecting…");

  const fail = (error: SyncError): void => {
    if (client !== current || error.code === "closed") return;
    const excuse = excuseFor(error);
    // The lobby, and a seat that is ours, are worth waiting for. A restart of the server ends the lobby.
    if (!atTable || (tableID && !excuse)) {
      showLink("Connecting…");
      setTimeout(() => client === current && enter(atTable ? { id: tableID } : LOBBY), RETRY_MS);
    } else {
      notify(excuse ?? "The server cannot be reached");
      enter(LOBBY);
    }
  };
  await client.ready.catch(fail);
  if (client.status === "closed") return;
  if (atTable) tableID = client.roomID ?? "";

  const draw = (): void => {
    if (client.status === "closed") return;
    showLink(client.stalled ? "Reconnecting…" : "");
    if (atTable) drawTable(client);
    else drawLobby(client, (id) => enter({ id }));
  };
  client.on("update", draw);
  client.on("stall", draw);
  client.on("status", (status, reason) => status === "closed" && reason && fail(reason));
  draw();
  showScreen(atTable);
}

byID("create").onclick = (): Promise<void> => enter({ type: "table", create: true });
byID("leave").onclick = (): Promise<void> => enter(LOBBY);
enter(tableID ? { id: tableID } : LOBBY);
