import { Client, Motion } from "synchronisable";
import { byID } from "../../common/dom.js";
import { dialSite } from "../../common/network.js";
import { type GameMessages, messages } from "../shared/messages.js";
import { classes, Player } from "../shared/objects.js";
import { SOCKET_PATH } from "../shared/rules.js";
import { Camera } from "./camera.js";
import { Controls } from "./controls.js";
import { Chat } from "./hud/chat.js";
import { showFeed } from "./hud/feed.js";
import { showLab } from "./hud/lab.js";
import { showMinimap } from "./hud/minimap.js";
import { editName } from "./hud/name.js";
import { showPockets } from "./hud/pockets.js";
import { showScoreboard } from "./hud/scoreboard.js";
import { showStatus } from "./hud/status.js";
import { showTraffic } from "./hud/traffic.js";
import { Scene } from "./scene.js";
import { settings } from "./settings.js";

function play(client: Client<GameMessages>): void {
  const canvas = byID<HTMLCanvasElement>("field");
  const camera = new Camera(canvas);
  const motion = new Motion(client);
  const scene = new Scene(client, motion, camera);
  const controls = new Controls(canvas, camera);

  showStatus(client);
  showScoreboard(client);
  showMinimap(client);
  showFeed(client);
  new Chat(client);
  showTraffic(client);
  client.each(Player, (player) => {
    if (!player.isOwner) return;
    controls.player = player;
    const stops = [
      motion.control(player, () => controls.read()),
      editName(client, player),
      showPockets(client, player),
    ];
    return (): void => {
      controls.player = null;
      for (const stop of stops) stop();
    };
  });

  let previous = 0;
  requestAnimationFrame(function frame(now: number): void {
    // Capped, because a hidden tab gets no frames and comes back with a huge gap.
    const dt = Math.min((now - previous) / 1000, 0.1);
    previous = now;
    for (const player of client.owned(Player))
      Object.assign(player, camera.sight, { compensated: settings.compensation });
    motion.update();
    scene.draw(dt);
    requestAnimationFrame(frame);
  });
}

showLab();
const client = new Client({
  classes,
  messages,
  dial: () => dialSite(SOCKET_PATH, settings),
});
client.ready.then(
  () => play(client),
  (error: unknown) => {
    byID("banner").textContent = "Could not join the game. Reload to try again.";
    console.warn(error);
  },
);
