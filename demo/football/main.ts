import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { chooseDatagrams, describeDatagrams } from "../datagrams.js";
import { openSite, wholeNumber } from "../site.js";
import { runGame, worldOptions } from "./server/game.js";
import { SOCKET_PATH } from "./shared/pitch.js";

const bots = wholeNumber("BOTS", 1, 1) === 1;
const datagrams = chooseDatagrams();

const { site, address } = await openSite(new URL("page/", import.meta.url), { datagrams: !!datagrams });
const world = new World(worldOptions);
runGame(world, { bots });
const server = await serve(world, { server: site, path: SOCKET_PATH, datagrams });

console.log(
  `Football is running at ${address}\nEach tab that opens it is a player.\n${describeDatagrams(server.datagramPort)}`,
);
