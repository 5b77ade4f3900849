import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { chooseDatagrams, describeDatagrams } from "../datagrams.js";
import { openSite, wholeNumber } from "../site.js";
import { runGame, worldOptions } from "./server/game.js";
import { SOCKET_PATH } from "./shared/rules.js";

const bots = wholeNumber("BOTS", 250, 2000);
const awaySeconds = wholeNumber("AWAY_SECONDS", 20, 3600);
const datagrams = chooseDatagrams();

const { site, address } = await openSite(new URL("page/", import.meta.url), { datagrams: !!datagrams });
const world = new World({ ...worldOptions, guests: true, limits: { resumeMs: awaySeconds * 1000 } });
runGame(world, bots);
const server = await serve(world, { server: site, path: SOCKET_PATH, datagrams });

console.log(
  `Snowballs is running at ${address}\nEach tab that opens it is a player.\n${describeDatagrams(server.datagramPort)}`,
);
