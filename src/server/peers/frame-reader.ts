import { Section } from "../../protocol/handshake.js";
import { readMessage } from "../../protocol/message.js";
import { readInput, readScreen, readVelocities, type Screen } from "../../protocol/motion.js";
import { readWrite } from "../../protocol/write.js";
import type { Engine } from "../engine.js";
import type { Session } from "./session.js";

/** Says who reads each section of a client's frame, and who acts on it. */
export function routeSections(engine: Engine): void {
  const { frameQueue, registry, inputs } = engine;
  const see = (session: Session, screen: Screen, seenTick: number): void => {
    session.sight = { ...screen, seenTick, appliedAt: engine.tickNumber };
  };
  if (engine.rewind) {
    // Unless the frame goes on to say otherwise, its sender displays what it last said, or else its last frame.
    frameQueue.opened = (session, seenTick) => {
      see(session, session.reportsScreen ? session.sight : { displayTick: seenTick, presentTick: seenTick }, seenTick);
    };
  }
  frameQueue.sections.set(Section.screen, (reader, session, seenTick) => {
    const screen = readScreen(reader, seenTick);
    session.reportsScreen = true;
    return () => see(session, screen, seenTick);
  });
  frameQueue.sections.set(Section.input, (reader, session, seenTick) => {
    const input = readInput(reader, registry);
    return () => inputs.add(session, input, seenTick);
  });
  frameQueue.sections.set(Section.velocities, (reader, { peer }) => {
    const velocities = readVelocities(reader, registry);
    return () => engine.coasting.start(peer, velocities);
  });
  frameQueue.sections.set(Section.message, (reader, session) => {
    const message = readMessage(reader, registry.procedures);
    return () => {
      inputs.catchUp(session);
      if (session.open) engine.requests.apply(session, message);
    };
  });
  frameQueue.sections.set(Section.write, (reader, { peer }, seenTick) => {
    const write = readWrite(reader, registry);
    return () => engine.writes.apply(peer, write, seenTick, engine.tickNumber);
  });
}
