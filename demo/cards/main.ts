import { serve } from "synchronisable/node";
import { openSite } from "../site.js";
import { rooms } from "./rooms.js";
import { SOCKET_PATH } from "./shared.js";

const { site, address } = await openSite(new URL("page/", import.meta.url));
await serve(rooms, { server: site, path: SOCKET_PATH });
console.log(`Eights is running at ${address}\nEach tab that opens it is a player.`);
