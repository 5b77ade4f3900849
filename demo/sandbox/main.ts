import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { openSite } from "../site.js";
import { runTable, worldOptions } from "./rules.js";

const world = new World(worldOptions);
runTable(world);

const { site, address } = await openSite(new URL("page/", import.meta.url));
await serve(world, { server: site, path: "/" });
console.log(`The sandbox is running at ${address}\nEach tab that opens it is a player.`);
