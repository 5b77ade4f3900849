import { serve } from "synchronisable/node";
import { openSite } from "../site.js";
import { rooms } from "./rooms.js";
import { SOCKET_PATH } from "./shared.js";

const { site, address } = await openSite(new URL("page/", import.meta.url));
const server = await serve(rooms, { server: site, path: SOCKET_PATH });
// Closing stores the tables and frees their leases, so that the next start need not wait for those.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => server.close().finally(() => process.exit()));
console.log(`Eights is running at ${address}\nEach tab that opens it is a player.`);
