export function byID<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  const found = document.getElementById(id);
  if (!found) throw new Error(`index.html has no element with the id "${id}"`);
  return found as Kind;
}

/** Strings become text nodes, never markup, so what players type is safe to pass. */
export function element(tag: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Rewriting the same text would make a screen reader say it again. */
export function setText(id: string, text: string): void {
  const target = byID(id);
  if (target.textContent !== text) target.textContent = text;
}

/** Shows a passing remark in `#notice`, in place of the one before. Its CSS animation says for how long. */
export function notify(text: string): void {
  const line = element("p", text);
  line.onanimationend = (): void => line.remove();
  byID("notice").replaceChildren(line);
}

/** Calls `apply` now, and whenever the control changes. */
export function bindInput(id: string, apply: (input: HTMLInputElement) => void): void {
  const input = byID<HTMLInputElement>(id);
  const read = (): void => apply(input);
  input.oninput = read;
  // After Back, the browser restores the control without an "input" event.
  addEventListener("pageshow", read);
  read();
}

export function bindSlider(id: string, unit: string, apply: (value: number) => void): void {
  bindInput(id, (slider) => {
    apply(slider.valueAsNumber);
    setText(`${id}-value`, `${slider.value}${unit}`);
  });
}

/** Whether the focused control has a use for this key. The rest belong to the game. */
export function meantForControl({ target, code }: KeyboardEvent): boolean {
  if (!(target instanceof HTMLElement)) return false;
  if (target.matches("[type=range]")) return code.startsWith("Arrow");
  if (target.matches("[type=checkbox]")) return code === "Space";
  if (target.matches("summary, button")) return code === "Space" || code === "Enter";
  return target.matches("input");
}

export function penOf(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  const pen = canvas.getContext("2d", { alpha: false });
  if (!pen) throw new Error("This browser cannot draw on a canvas");
  return pen;
}
