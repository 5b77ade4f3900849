/** Drops control and text-direction characters, which could garble the text around what a player typed. */
export function tidy(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "").trim();
}
