import { Client, Motion } from "synchronisable";
import { byID } from "../../common/dom.js";
import { dialSite } from "../../common/network.js";
import { SOCKET_PATH } from "../shared/pitch.js";
import { Car, classes, football } from "../shared/rules.js";
import { Camera } from "./camera.js";
import { Controls } from "./controls.js";
import { showHud } from "./hud.js";
import { bindLab, conditions, showStats } from "./lab.js";
import { drawScene } from "./scene.js";

bindLab();
const camera = new Camera(byID<HTMLCanvasElement>("pitch"));
const controls = new Controls(camera);
const client = new Client({ classes, dial: () => dialSite(SOCKET_PATH, conditions) });
// The banner tells the player of a failure, from the client's status.
client.ready.catch(console.warn);

const motion = new Motion(client);
motion.predict(football);
// Control is active only while this client owns the car, so a spectator who is handed one needs nothing more.
client.each(Car, (car) => motion.control(car, () => controls.read()));

requestAnimationFrame(function frame(): void {
  drawScene(client, motion, camera);
  showHud(client, motion, camera);
  showStats(client, motion.stats);
  requestAnimationFrame(frame);
});
