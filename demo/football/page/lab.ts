import type { PredictionStats } from "synchronisable";
import { conditions } from "./dial.js";
import { byID, setText } from "./dom.js";

export function bindLab(): void {
  bindSlider("lag", "ms", (value) => (conditions.latencyMs = value));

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

function bindSlider(id: string, unit: string, apply: (value: number) => void): void {
  const slider = byID<HTMLInputElement>(id);
  const read = (): void => {
    apply(slider.valueAsNumber);
    setText(`${id}-value`, `${slider.value} ${unit}`);
  };
  slider.oninput = read;
  // After Back, the browser restores the slider without an "input" event.
  addEventListener("pageshow", read);
  read();
}

export function showStats(stats: PredictionStats): void {
  for (const name of ["ticksAhead", "frames", "replays", "replayedTicks", "corrections", "lateInputs"] as const)
    setText(name, `${Math.round(stats[name])}`);
}
