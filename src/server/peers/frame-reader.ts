import { Section } from "../../protocol/handshake.js";
import { readPost } from "../../protocol/message.js";
import { readCoast, readInput, readScreen, type Screen } from "../../protocol/motion.js";
import { readWrite } from "../../protocol/write.js";
import type { Engine } from "../engine.js";
import type { Connection } from "./session.js";

/** Says who reads each section of a client's frame, and who acts on it. */
export function routeSections(engine: Engine): void {
  const { inbox, registry, inputs } = engine;
  const see = (connection: Connection, screen: Screen, seenTick: number): void => {
    connection.sight = { ...screen, seenTick, appliedAt: engine.tickNumber };
  };
  if (engine.rewind) {
    // Unless the frame goes on to say otherwise, its sender displays what it last said, or else its last frame.
    inbox.opened = (connection, seenTick) => {
      see(
        connection,
        connection.reportsScreen ? connection.sight : { displayTick: seenTick, presentTick: seenTick },
        seenTick,
      );
    };
  }
  inbox.sections.set(Section.screen, (reader, connection, seenTick) => {
    const screen = readScreen(reader, seenTick);
    connection.reportsScreen = true;
    return () => see(connection, screen, seenTick);
  });
  inbox.sections.set(Section.input, (reader, connection, seenTick) => {
    const input = readInput(reader, registry);
    return () => inputs.add(connection, input, seenTick);
  });
  inbox.sections.set(Section.coast, (reader, { peer }) => {
    const coast = readCoast(reader, registry);
    return () => engine.coasting.start(peer, coast);
  });
  inbox.sections.set(Section.post, (reader, connection) => {
    const post = readPost(reader, registry.procedures);
    return () => {
      inputs.catchUp(connection);
      if (connection.open) engine.requests.apply(connection, post);
    };
  });
  inbox.sections.set(Section.write, (reader, { peer }, seenTick) => {
    const write = readWrite(reader, registry);
    return () => engine.writes.apply(peer, write, seenTick, engine.tickNumber);
  });
}
