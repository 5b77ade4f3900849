import { byID, element } from "../../../common/dom.js";

/** Shows a passing remark, in place of the one before. */
export function showNotice(text: string): void {
  const line = element("p", text);
  line.onanimationend = (): void => line.remove();
  byID("notice").replaceChildren(line);
}
