import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { openSite, wholeNumber } from "../site.js";
import { runGame, worldOptions } from "./server/game.js";
import { SOCKET_PATH } from "./shared/pitch.js";

const bots = wholeNumber("BOTS", 1, 1) === 1;

const { site, address } = await openSite(new URL("page/", import.meta.url));
const world = new World(worldOptions);
runGame(world, { bots });
await serve(world, { server: site, path: SOCKET_PATH });

console.log(`Football is running at ${address}\nEach tab that opens it is a player.`);
