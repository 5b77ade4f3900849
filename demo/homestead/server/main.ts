import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { persist, sqliteStorage } from "synchronisable/storage";
import { runGame, worldOptions } from "./game.js";

const world: World = new World(worldOptions(() => world));
runGame(world);
await persist(world, { storage: sqliteStorage(process.env.SAVE_FILE || "homestead.db") });
// The plugin puts this on Vite's port, and closes it when Vite stops.
await serve(world, { path: "/play" });
