import type { Client } from "../client/client.js";
import { checkKeys, checkOption } from "../errors.js";
import type { Messages } from "../schema/decorators/message.js";
import { inDevelopment } from "../util/development.js";
import { element, note, STYLE } from "./dom.js";
import { Recorder } from "./recorder.js";
import { SERVER_PATH, type ServerReport } from "./report.js";
import { trafficView } from "./traffic-view.js";
import { messagesView, objectsView, predictionView, serverView } from "./views.js";

const REFRESH_MS = 250;
const TABS = ["Objects", "Traffic", "Messages", "Prediction", "Server"] as const;

export interface Inspector {
  open(): void;
  /** Leaves a button that opens it again. */
  close(): void;
  /** Takes it off the page. */
  remove(): void;
}

class Panel {
  private readonly host = element("div");
  private readonly opener = element("button", "", "Inspect");
  private readonly filter = Object.assign(element("input"), { placeholder: "Class or ID", ariaLabel: "Filter" });
  private readonly peer = Object.assign(element("select"), { ariaLabel: "Peer" });
  private readonly content = element("main");
  private readonly section: HTMLElement;
  private readonly tabs = TABS.filter((name) => name !== "Server" || inDevelopment()).map((name) =>
    element("button", "", name),
  );
  private tab: (typeof TABS)[number] = "Objects";
  private recorder: Recorder | undefined;
  private timer: ReturnType<typeof setInterval> | undefined;
  private asking = false;

  constructor(private readonly client: Client) {
    const closer = element("button", "close", "Close");
    this.section = element(
      "section",
      "",
      element("nav", "", ...this.tabs, closer),
      element("nav", "", this.filter, this.peer),
      this.content,
    );
    this.opener.onclick = () => this.open();
    closer.onclick = () => this.close();
    this.filter.oninput = this.peer.onchange = () => this.draw();
    for (const button of this.tabs) {
      button.onclick = () => {
        this.tab = button.textContent as Panel["tab"];
        this.draw();
      };
    }
    // Typing a filter must not steer the game.
    this.filter.onkeydown = (event) => event.stopPropagation();
    this.host.attachShadow({ mode: "open" }).append(element("style", "", STYLE), this.opener, this.section);
    this.close();
    document.body.append(this.host);
  }

  open(): void {
    if (this.recorder) return;
    const recorder = new Recorder(this.client);
    this.recorder = recorder;
    this.timer = setInterval(() => {
      recorder.sample();
      this.draw();
    }, REFRESH_MS);
    [this.opener.hidden, this.section.hidden] = [true, false];
    this.draw();
  }

  close(): void {
    clearInterval(this.timer);
    this.recorder?.stop();
    this.recorder = undefined;
    this.content.replaceChildren();
    [this.opener.hidden, this.section.hidden] = [false, true];
  }

  remove(): void {
    this.close();
    this.host.remove();
  }

  private draw(): void {
    const { client, recorder, tab, filter } = this;
    if (!recorder) return;
    for (const button of this.tabs) button.setAttribute("aria-pressed", String(button.textContent === tab));
    filter.hidden = tab === "Traffic" || tab === "Prediction";
    this.peer.hidden = tab !== "Server";
    if (tab === "Server") void this.askServer();
    else if (tab === "Objects") this.content.replaceChildren(...objectsView(client, filter.value));
    else if (tab === "Traffic") this.content.replaceChildren(...trafficView(recorder.samples));
    else if (tab === "Messages") this.content.replaceChildren(...messagesView(recorder.messages, filter.value));
    else this.content.replaceChildren(...predictionView(client));
  }

  private async askServer(): Promise<void> {
    const { client, peer } = this;
    if (this.asking) return;
    this.asking = true;
    const peerID = Number(peer.value) || client.peerID;
    const query = new URLSearchParams({ peer: String(peerID), filter: this.filter.value, room: client.roomID ?? "" });
    const answer: ServerReport | string = await fetch(`${SERVER_PATH}?${query}`)
      .then((response) => response.json())
      .catch(() => "The development server does not answer.");
    this.asking = false;
    if (this.tab !== "Server" || !this.recorder) return;
    this.content.replaceChildren(...(typeof answer === "string" ? [note(answer)] : serverView(answer, peerID)));
    const ids = typeof answer === "string" ? [] : answer.peers.map(({ id }) => String(id));
    // Options that are replaced would close the list under the pointer.
    if (ids.join() !== Array.from(peer.options, ({ value }) => value).join())
      peer.replaceChildren(...ids.map((id) => new Option(`As peer ${id}`, id, false, id === String(peerID))));
  }
}

/** Opens a panel that shows what a client has and does. With `open: false` it starts as a button, which costs nothing. */
export function inspect<M extends Messages>(client: Client<M>, options: { open?: boolean } = {}): Inspector {
  checkOption("connection" in Object(client), "inspect takes a Client");
  checkKeys("inspect", options, ["open"]);
  const panel = new Panel(client as Client);
  if (options.open !== false) panel.open();
  return { open: () => panel.open(), close: () => panel.close(), remove: () => panel.remove() };
}
