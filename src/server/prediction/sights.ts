import { readScreen, type Screen } from "../../protocol/motion.js";
import { Section } from "../../protocol/sections.js";
import { StateMap } from "../../util/state-map.js";
import type { FrameReader } from "../peers/frame-reader.js";
import type { Session } from "../peers/session.js";
import type { WorldTime } from "../time.js";

/** What a client said of its screen, the last frame that it had then, and the tick in which the server took that in. */
export interface Sight extends Screen {
  seenTick: number;
  appliedAt: number;
}

/** What each client last said of its screen. Without `Motion` that is the last frame that it had. */
export class Sights extends StateMap<Session, Sight> {
  private readonly reporters = new WeakSet<Session>();

  constructor(frames: FrameReader, time: WorldTime, rewinds: boolean) {
    super(() => {
      const { tickNumber } = time;
      return { displayTick: tickNumber, presentTick: tickNumber, seenTick: tickNumber, appliedAt: tickNumber };
    });
    const see = (session: Session, screen: Screen, seenTick: number): void => {
      this.set(session, { ...screen, seenTick, appliedAt: time.tickNumber });
    };
    frames.register(Section.screen, (reader, session, seenTick) => {
      const screen = readScreen(reader, seenTick);
      this.reporters.add(session);
      return () => see(session, screen, seenTick);
    });
    if (!rewinds) return;
    // Unless the frame goes on to say otherwise, its sender displays what it last said, or else its last frame.
    frames.opened.add((session, seenTick) => {
      const reports = this.reporters.has(session);
      see(session, reports ? this.of(session) : { displayTick: seenTick, presentTick: seenTick }, seenTick);
    });
  }
}
