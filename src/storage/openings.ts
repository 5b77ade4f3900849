import type { Save } from "./saver.js";

/** The Vite plugin listens here, to close the saves of code that fails before it is served, and to keep their files private. */
export const openings: { opened?(save: Save): void; named?(file: string): void } = {};
