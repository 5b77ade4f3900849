import { byID, setText } from "../../../common/dom.js";
import { servesDatagrams } from "../../../common/network.js";
import { settings } from "../settings.js";

/** Binds the network panel's sliders and switches to `settings`. */
export function showLab(): void {
  for (const name of ["latencyMs", "jitterMs", "lossPercent"] as const) {
    bind(name, (slider) => {
      settings[name] = slider.valueAsNumber;
      setText(`${name}-value`, `${slider.value}${name === "lossPercent" ? "%" : " ms"}`);
    });
  }
  if (!servesDatagrams) Object.assign(byID("datagrams"), { checked: false, disabled: true });
  for (const name of ["datagrams", "prediction", "interpolation", "reckoning", "compensation", "ghost"] as const) {
    bind(name, (box) => {
      settings[name] = box.checked;
    });
  }
  const lab = byID<HTMLDetailsElement>("lab");
  lab.open = innerWidth > 940 && innerHeight > 630;
  // Gives the keys back to the game, or Space would flip the switch that was clicked last.
  lab.onpointerup = (): void => void setTimeout(() => lab.querySelector<HTMLElement>(":focus")?.blur());
}

function bind(id: string, read: (input: HTMLInputElement) => void): void {
  const input = byID<HTMLInputElement>(id);
  input.oninput = (): void => read(input);
  read(input);
}
