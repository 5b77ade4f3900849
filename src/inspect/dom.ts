/** Makes an element. Strings become text nodes, so nothing that a player has written is ever markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function table(headings: string[], rows: (Node | string)[][]): HTMLElement {
  const row = (tag: "th" | "td", cells: (Node | string)[]): HTMLElement =>
    element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  return element("table", "", row("th", headings), ...rows.map((cells) => row("td", cells)));
}

export function note(text: string): HTMLElement {
  return element("p", "note", text);
}

export const STYLE = `
:host { all: initial; position: fixed; right: 8px; bottom: 8px; z-index: 2147483000; font: 12px/1.4 ui-monospace, monospace; color: #dde3ee; }
[hidden] { display: none !important; }
button, input, select { font: inherit; color: inherit; background: #262c3a; border: 1px solid #3c4559; border-radius: 4px; padding: 4px 8px; }
button { cursor: pointer; }
button[aria-pressed="true"] { background: #3f5fa8; }
input { flex: 1; min-width: 4em; }
section { display: flex; flex-direction: column; box-sizing: border-box; width: min(560px, 100vw - 16px); height: min(420px, 100vh - 16px);
  background: #161a23f5; border: 1px solid #3c4559; border-radius: 8px; }
nav { display: flex; flex-wrap: wrap; gap: 4px; padding: 6px 6px 0; }
.close { margin-left: auto; }
main { flex: 1; overflow: auto; padding: 6px; }
table { font: inherit; color: inherit; width: 100%; border-collapse: collapse; margin-bottom: 8px; }
th, td { padding: 2px 6px; text-align: left; vertical-align: top; border-bottom: 1px solid #2a3040; unicode-bidi: isolate; }
td:last-child { overflow-wrap: anywhere; }
th, .note, .name { color: #8f9bb3; font-weight: normal; }
.note { margin: 4px 6px; }
.swatch { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; }
canvas { width: 100%; height: 120px; }
`;
