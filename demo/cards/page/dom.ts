/** Not `disabled`, which would throw the keyboard's focus off the button. */
export function offer(button: HTMLButtonElement, action?: () => void): HTMLButtonElement {
  button.onclick = action ?? null;
  button.ariaDisabled = String(!action);
  return button;
}

export function button(text: string, className: string, action?: () => void): HTMLButtonElement {
  return offer(Object.assign(document.createElement("button"), { textContent: text, className }), action);
}

/** Replaces a list's items. The focus stays on the one with the same text, or else goes to `fallback`. */
export function refill(list: HTMLElement, items: HTMLElement[], fallback: HTMLElement): void {
  const focused = list.contains(document.activeElement) ? document.activeElement : null;
  list.replaceChildren(...items);
  if (focused) (items.find((item) => item.textContent === focused.textContent) ?? fallback).focus();
}
