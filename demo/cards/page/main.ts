import { type Client, connect, type RoomRequest, type SyncError } from "synchronisable";
import { classes, fits, Lobby, Seat, SOCKET_PATH, suitOf, Table } from "../shared.js";

const element = <E extends HTMLElement = HTMLButtonElement>(id: string): E => document.getElementById(id) as E;
const notify = (text: string): void => element("notice").replaceChildren(text);

/** A button with no action is disabled. */
function button(text: string, className: string, action?: () => void): HTMLButtonElement {
  return Object.assign(document.createElement("button"), {
    textContent: text,
    className,
    onclick: action,
    disabled: !action,
  });
}

const face = (card: string, action?: () => void): HTMLButtonElement =>
  button(card, "♥♦".includes(suitOf(card)) ? "card red" : "card", action);

function drawLobby(client: Client): void {
  const tables = client.one(Lobby)?.tables ?? [];
  element("tables").replaceChildren(
    ...tables.map(({ id, host, open }) =>
      open ? button(`Join ${host}`, "", () => enter({ id })) : button(`${host} is playing`, ""),
    ),
  );
}

function drawTable(client: Client): void {
  const table = client.one(Table);
  const [me] = client.owned(Seat);
  if (!table || !me) return;
  const them = [...client.all(Seat)].find((seat) => seat !== me);
  const myTurn = table.turn === me;

  element("opponent").textContent = them ? `${them.name}${them.away ? " (away)" : ""}` : "";
  element("theirs").replaceChildren(...Array.from({ length: them?.count ?? 0 }, () => button("", "card back")));
  element("top").replaceChildren(table.top && face(table.top));
  element("hand").replaceChildren(
    ...me.hand.map((card) => face(card, myTurn && fits(card, table.top) ? () => me.play(card) : undefined)),
  );
  Object.assign(element("draw"), { disabled: !myTurn, onclick: () => me.draw() });
  if (table.winner) element("status").textContent = table.winner === me ? "You win!" : `${table.winner.name} wins`;
  else element("status").textContent = myTurn ? "Your turn" : `Waiting for ${them?.name ?? "a second player"}`;
}

// sessionStorage outlives a reload and belongs to one tab, so each tab is a player.
sessionStorage.secret ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
const name = element<HTMLInputElement>("name");
name.value = sessionStorage.name ?? "";
name.oninput = () => sessionStorage.setItem("name", name.value);

const LOBBY = { type: "lobby" };
let current: Client | undefined;

async function enter(room: RoomRequest): Promise<void> {
  const atTable = room !== LOBBY;
  element("lobby").hidden = element("table").hidden = true;
  current?.close();
  const fail = (error: SyncError): void => {
    // A restart of the server ends the lobby too, which is not worth a notice.
    const lobbyGone = !atTable && error.code === "room-gone";
    notify(lobbyGone ? "" : error.message);
    if (atTable || lobbyGone) enter(LOBBY);
  };
  const auth = { secret: sessionStorage.secret, name: name.value };
  const client = await connect(SOCKET_PATH, { classes, auth, room }).catch(fail);
  if (!client) return;
  current = client;
  sessionStorage.table = atTable ? client.roomID : "";
  if (atTable) notify("");
  const draw = (): void => (atTable ? drawTable(client) : drawLobby(client));
  draw();
  client.on("update", draw);
  client.on("status", (status, reason) => {
    if (status !== "closed") notify(status === "reconnecting" ? "Reconnecting…" : "");
    else if (reason && reason.code !== "closed") fail(reason);
  });
  element(atTable ? "table" : "lobby").hidden = false;
}

element("create").onclick = () => enter({ type: "table", create: true });
element("leave").onclick = () => enter(LOBBY);
enter(sessionStorage.table ? { id: sessionStorage.table } : LOBBY);
