/** There are no accounts: whoever has a tab's secret is that tab. It stays in `peer.auth`, which is never synced. */
export const login = {
  authenticate: (secret: unknown): string | false =>
    typeof secret === "string" && /^[\da-f]{32}$/.test(secret) && secret,
  identify: (secret: string): string => secret,
};
