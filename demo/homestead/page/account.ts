export interface Account {
  name: string;
  secret: string;
}

/** One secret serves all of this browser's names, so trying another name never loses an account. */
export function accountFor(name: string): Account {
  // `randomUUID` is missing on plain HTTP, which is how a phone reaches the demo.
  const fresh = [...crypto.getRandomValues(new Uint8Array(24))].map((byte) => byte.toString(16).padStart(2, "0"));
  const secret = localStorage.getItem("homestead-secret") ?? fresh.join("");
  localStorage.setItem("homestead-secret", secret);
  localStorage.setItem("homestead-name", name);
  return { name, secret };
}

export function lastAccount(): Account | null {
  const name = localStorage.getItem("homestead-name");
  return name ? accountFor(name) : null;
}
