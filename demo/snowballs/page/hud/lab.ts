import { bindInput, bindSlider, byID } from "../../../common/dom.js";
import { servesDatagrams } from "../../../common/network.js";
import { settings } from "../settings.js";

/** Binds the network panel's sliders and switches to `settings`. */
export function showLab(): void {
  for (const name of ["latencyMs", "jitterMs", "lossPercent"] as const) {
    bindSlider(name, name === "lossPercent" ? "%" : " ms", (value) => {
      settings[name] = value;
    });
  }
  if (!servesDatagrams) Object.assign(byID("datagrams"), { checked: false, disabled: true });
  for (const name of ["datagrams", "prediction", "interpolation", "reckoning", "compensation", "ghost"] as const) {
    bindInput(name, (box) => {
      settings[name] = box.checked;
    });
  }
  const lab = byID<HTMLDetailsElement>("lab");
  lab.open = innerWidth > 940 && innerHeight > 630;
  // Gives the keys back to the game, or Space would flip the switch that was clicked last.
  lab.onpointerup = (): void => void setTimeout(() => lab.querySelector<HTMLElement>(":focus")?.blur());
}
