import { createHash } from "node:crypto";

/** What is stored in place of a token or a guest's secret, as those would let whoever reads them play as that peer. */
export function digest(secret: string): string {
  return createHash("sha256").update(secret).digest("base64url");
}
