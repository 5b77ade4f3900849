export function byID<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  const found = document.getElementById(id);
  if (!found) throw new Error(`index.html has no element with the id "${id}"`);
  return found as Kind;
}

/** Rewriting the same text would make a screen reader say it again. */
export function setText(id: string, text: string): void {
  const target = byID(id);
  if (target.textContent !== text) target.textContent = text;
}
