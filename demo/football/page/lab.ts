import type { Client, PredictionStats } from "synchronisable";
import { bindInput, bindSlider, byID, setText } from "../../common/dom.js";
import { describeLane, servesDatagrams } from "../../common/network.js";
import type { Conditions } from "../../common/slow-link.js";

export const conditions: Conditions = { latencyMs: 0, jitterMs: 0, lossPercent: 0, datagrams: true };

export function bindLab(): void {
  bindSlider("lag", " ms", (value) => (conditions.latencyMs = value));
  bindSlider("loss", "%", (value) => (conditions.lossPercent = value));
  if (!servesDatagrams) Object.assign(byID("datagrams"), { checked: false, disabled: true });
  bindInput("datagrams", (box) => (conditions.datagrams = box.checked));

  const toggle = byID("lab-toggle");
  const show = (open: boolean): void => {
    byID("lab").hidden = !open;
    toggle.setAttribute("aria-expanded", `${open}`);
  };
  toggle.onclick = (): void => show(toggle.getAttribute("aria-expanded") !== "true");
  show(innerWidth >= 800 && innerHeight >= 500);
  // Gives the keys back to the game, or the arrows would move the slider that was dragged last.
  addEventListener("pointerup", () => setTimeout(() => document.querySelector<HTMLElement>(":focus")?.blur()));
}

export function showStats(client: Client, stats: PredictionStats): void {
  setText("lane", describeLane(client));
  for (const name of ["ticksAhead", "frames", "replays", "replayedTicks", "corrections", "lateInputs"] as const)
    setText(name, `${Math.round(stats[name])}`);
}
