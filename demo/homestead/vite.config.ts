import { gameServer } from "synchronisable/vite";
import { defineConfig, type Plugin } from "vite";

const port = Number(process.env.PORT || 8080);
if (!Number.isInteger(port) || port < 0 || port > 65_535) {
  console.error("PORT must be a whole number from 0 to 65535.");
  process.exit(1);
}

/** Vite closes its server at SIGTERM but not at Ctrl-C, which would lose the last moment and leave the save's lease. */
const closeAtInterrupt: Plugin = {
  name: "close-at-interrupt",
  configureServer(server) {
    const close = (): void => void server.close().finally(() => process.exit());
    // Not `once`: the process is ended on the spot if the signal finds no listener of ours left.
    process.on("SIGINT", close);
    server.httpServer?.once("close", () => process.off("SIGINT", close));
  },
};

export default defineConfig({
  plugins: [gameServer("server/main.ts"), closeAtInterrupt],
  clearScreen: false,
  server: {
    port,
    strictPort: true,
    host: process.env.HOST || "localhost",
    // Vite would otherwise hand out any file of the project, and the save is one of them.
    fs: { allow: ["page", "shared", "index.html"] },
  },
});
