// Never run: the bundle suite weighs it, with everything that it pulls in.
import { bidirectional, connect, Synchronisable, sync, t, toClient, toServer } from "synchronisable";

export class Ship extends Synchronisable {
  @sync(toClient) hp = 100;
  @sync(toClient, t.fixed(0.01)) x = 0;
  @sync(toServer, t.fixed(0.1, { min: -1, max: 1 })) throttle = 0;
  @sync(bidirectional, t.string({ max: 16 })) name = "";
}

export const client = await connect("ws://localhost:8080", { classes: { Ship } });
client.each(Ship, (ship) => {
  if (ship.isOwner) ship.throttle = 1;
  return client.watch(ship, "hp", (hp) => console.log(ship.name, hp));
});
