import { World } from "synchronisable";
import { serve } from "synchronisable/node";
import { openSite } from "../site.js";
import { classes, Mat, SEATS, Toy } from "./game.js";

// Several ticks to a send even out the jitter in a dragging player's writes.
const world = new World({ classes, tickRate: 60, sendRate: 20, limits: { peers: SEATS, resumeMs: 5000 } });
world.allowSpawn(Toy, { fields: ["shape"], maxPerPeer: 20 });
world.on("join", (peer) => {
  const taken = [...world.all(Mat)].map((mat) => mat.seat);
  const mat = world.spawn(new Mat(), { owner: peer });
  while (taken.includes(mat.seat)) mat.seat++;
});
// A toy that was a gift would otherwise stay, with nobody to move it.
world.on("leave", (peer) => {
  for (const toy of world.ownedBy(peer, Toy)) world.despawn(toy);
});

const { site, address } = await openSite(new URL("page/", import.meta.url));
await serve(world, { server: site });
console.log(`The sandbox is running at ${address}\nEach tab that opens it is a player.`);
