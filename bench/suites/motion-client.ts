// Never run: the bundle suite weighs it, with everything that it pulls in.
import { Motion } from "synchronisable";
import { client, Ship } from "./small-client.js";

const motion = new Motion(client);
motion.each(Ship, (ship) => console.log(motion.display(ship).x));
