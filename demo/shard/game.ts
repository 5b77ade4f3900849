import { Refusal, type SyncError, World } from "synchronisable";
import { admitTickets, Rooms, type Service, startService } from "synchronisable/cluster";
import { reportToParent, store } from "./member.js";
import { type Account, messages } from "./shared.js";

function makeTable({ agents, log }: Service, room: string): World {
  const world = new World<typeof messages, Account>({ messages });
  world.on("join", (peer) => log.info({ room }, "%s joined", peer.auth.name));
  world.handle("say", async (text, { auth }) => {
    log.info({ room }, "%s: %s", auth.name, text);
    await agents.broadcast("game", "say", { from: auth.name, text, whispered: false });
  });
  world.handle("whisper", ({ to, text }, { auth }) =>
    agents
      .request<string>({ player: to }, "whisper", { from: auth.name, text, whispered: true })
      .catch((error: SyncError) => {
        throw error.code === "unreachable" ? new Refusal(`${to} is not here`) : error;
      }),
  );
  return world;
}

const rooms = new Rooms({
  store,
  authenticate: admitTickets<Account>({ store, frontEnd: "game" }),
  identify: ({ name }) => name,
});

const service = await startService({
  name: "game",
  serve: rooms,
  init(service) {
    rooms.define("table", { seats: 2 }, (room) => makeTable(service, room.id));
    service.agents.handle("say", (line) => {
      for (const room of rooms.local) room.world?.broadcast("heard", line);
    });
    service.agents.handle("whisper", (line, { peer, room }) => {
      peer?.send("heard", line);
      return room?.id;
    });
  },
});
reportToParent(service);
