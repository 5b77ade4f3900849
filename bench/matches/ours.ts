import { connect, message, Synchronisable, sync, t, toClient, World } from "synchronisable";
import { Rooms } from "synchronisable/cluster";
import { serve } from "synchronisable/node";
import { POSITION_MAX, POSITION_STEP, TICK_RATE } from "../scene/scene.js";
import { compete, HOST } from "./measure.js";

const position = t.fixed(POSITION_STEP, { min: 0, max: POSITION_MAX });

class Unit extends Synchronisable {
  @sync(toClient, position) x = 0;
  @sync(toClient, position) y = 0;
  @sync(toClient, t.angle(8)) angle = 0;
}

const shared = { classes: { Unit }, messages: { steer: message(t.float32()) } };

await compete({
  async serve({ players, objects, idle }, startMatch) {
    // All of the players have one address.
    const rooms = new Rooms({ roomsPerPlayer: Infinity });
    rooms.define("match", { seats: players }, () => {
      const world = new World({ ...shared, tickRate: TICK_RATE });
      const match = startMatch(Array.from({ length: objects }, () => world.spawn(new Unit())));
      world.handle("steer", (heading, peer) => match.steer(peer.id - 1, heading));
      if (!idle) world.on("tick", () => match.tick());
      return world;
    });
    return (await serve(rooms, { host: HOST, port: 0 })).port;
  },
  async join(port, id, onFrame) {
    const client = await connect(`ws://${HOST}:${port}`, {
      ...shared,
      room: id ? { id } : { type: "match", create: true },
    });
    client.on("update", onFrame);
    return { roomID: client.roomID as string, steer: (heading) => client.send("steer", heading) };
  },
});
