/** 128 random bits, as text. */
export function randomToken(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(16).padStart(8, "0")).join("");
}

export function isToken(value: unknown): value is string {
  return typeof value === "string" && /^[0-9a-f]{32}$/.test(value);
}

export function isSecret(value: unknown): value is string {
  return typeof value === "string" && value.length >= 16 && value.length <= 128;
}
