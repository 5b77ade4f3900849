const KEY = "snowballs-secret";

/**
 * 128 random bits that last through a reload. They are in storage only between two pages, because a duplicated tab
 * starts with a copy of the storage and would take this tab's player.
 */
export function tabSecret(): string {
  const fresh = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0"));
  try {
    const secret = sessionStorage.getItem(KEY) ?? fresh.join("");
    sessionStorage.removeItem(KEY);
    addEventListener("pageshow", () => sessionStorage.removeItem(KEY));
    addEventListener("pagehide", () => sessionStorage.setItem(KEY, secret));
    return secret;
  } catch {
    // Storage is blocked, so a reload makes a new player.
    return fresh.join("");
  }
}
