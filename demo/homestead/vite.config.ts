import { gameServer } from "synchronisable/vite";
import { defineConfig } from "vite";

const port = Number(process.env.PORT || 8080);
if (!Number.isInteger(port) || port < 0 || port > 65_535) {
  console.error("PORT must be a whole number from 0 to 65535.");
  process.exit(1);
}

export default defineConfig({
  plugins: [gameServer("server/main.ts")],
  clearScreen: false,
  server: {
    port,
    strictPort: true,
    host: process.env.HOST || "localhost",
    // `SAVE_FILE` may have any name, and the server's code is not for players either.
    fs: { allow: ["page", "shared", "index.html"] },
  },
});
