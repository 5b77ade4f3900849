/** Whether this page is served by the Vite plugin, which says so before any of the game's code runs. */
export const DEVELOPMENT_FLAG = "__synchronisableDevelopment";

export function inDevelopment(): boolean {
  return DEVELOPMENT_FLAG in globalThis;
}
