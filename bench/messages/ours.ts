import { connect, message, t, World } from "synchronisable";
import { serve } from "synchronisable/node";
import { type Caller, compete, HOST } from "./measure.js";

const messages = { next: message(t.int(), t.int()) };

await compete({
  async serve(): Promise<number> {
    const world = new World({ messages, limits: { perSecond: 1e9 } });
    world.handle("next", (value) => value + 1);
    return (await serve(world, { host: HOST, port: 0 })).port;
  },
  async connect(port: number): Promise<Caller> {
    const client = await connect(`ws://${HOST}:${port}`, { messages });
    return { next: (value) => client.request("next", value), close: () => client.close() };
  },
});
